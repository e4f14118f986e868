package redfish

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
)

// maxMembers is well above the hundred tasks that a BMC keeps, which make its longest collection.
const maxMembers = 256

// names maps what is in braces in a path to what one BMC calls it.
type names map[string]string

func namesOf(generation Generation) names {
	if generation == BlueField4 {
		return names{"{user}": generation.User(), "{chassis}": "BlueField_0", "{adapter}": "BlueField_NIC_0", "{function}": "0"}
	}
	return names{
		"{user}": User, "{chassis}": "Card1", "{adapter}": "NvidiaNetworkAdapter", "{function}": "eth0f0",
		"{system}": "Bluefield", "{manager}": "Bluefield_BMC",
	}
}

// listed says how to find the names that a BlueField-4 has to be asked for: by a word in a member of a collection.
var listed = map[string]struct{ collection, word string }{
	"{system}":  {rootPath + "/Systems", "bluefield"},
	"{manager}": {rootPath + "/Managers", "bmc"},
}

// resolve fills in a path's names, for the peer whose turn the caller holds.
func (c *Client) resolve(ctx context.Context, template string) (string, error) {
	known, elements := c.link.peer.names, strings.Split(template, "/")
	for i, element := range elements {
		if where, ok := listed[element]; ok && known[element] == "" {
			var list collection
			if err := c.send(ctx, request{method: http.MethodGet, path: where.collection}, &list); err != nil {
				return "", err
			}
			ids := list.ids()
			found := slices.IndexFunc(ids, func(id string) bool { return strings.Contains(strings.ToLower(id), where.word) })
			if found < 0 {
				return "", fmt.Errorf("the BMC at %s lists nothing named like %q in %s", c.Addr(), where.word, where.collection)
			}
			known[element] = url.PathEscape(ids[found])
		}
		if name, ok := known[element]; ok {
			elements[i] = name
		}
	}
	return strings.Join(elements, "/"), nil
}

// reference is a link to a resource.
type reference struct {
	Path string `json:"@odata.id"`
}

// refer returns a link for the body of a request.
func (c *Client) refer(ctx context.Context, template string) (link reference, err error) {
	err = c.withPeer(ctx, func(*peer) error {
		link.Path, err = c.resolve(ctx, template)
		return err
	})
	return link, err
}

type collection struct{ Members []reference }

func (c collection) ids() []string {
	ids := make([]string, len(c.Members))
	for i, member := range c.Members {
		ids[i] = path.Base(member.Path)
	}
	return ids
}

// members returns the IDs in a collection, in the BMC's order.
func (c *Client) members(ctx context.Context, path string) ([]string, error) {
	var list collection
	if err := c.get(ctx, path, &list); err != nil {
		return nil, err
	}
	if len(list.Members) > maxMembers {
		return nil, fmt.Errorf("the BMC at %s lists more than %d members in one collection", c.Addr(), maxMembers)
	}
	return list.ids(), nil
}
