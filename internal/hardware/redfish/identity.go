package redfish

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

// Generation is a BlueField's generation: 2, 3 or 4.
type Generation int

// The generations that are recognised.
const (
	GenerationUnknown Generation = 0
	BlueField2        Generation = 2
	BlueField3        Generation = 3
	BlueField4        Generation = 4
)

func (g Generation) String() string {
	if g == GenerationUnknown {
		return "BlueField of unknown generation"
	}
	return fmt.Sprintf("BlueField-%d", int(g))
}

// User returns the name of the administrator's account.
func (g Generation) User() string {
	if g == BlueField4 {
		return "admin"
	}
	return User
}

var generationPattern = regexp.MustCompile(`(?i)bluefield[- _]?([2-9])\b`)

func generationOf(model string) Generation {
	match := generationPattern.FindStringSubmatch(model)
	if match == nil {
		return GenerationUnknown
	}
	return Generation(match[1][0] - '0')
}

// UnsupportedError names a BlueField that this client cannot drive. It is ErrUnsupported.
type UnsupportedError struct {
	Addr       string
	Generation Generation
}

func (e *UnsupportedError) Error() string {
	return fmt.Sprintf("the card at %s is a %s: %v", e.Addr, e.Generation, ErrUnsupported)
}

// Unwrap returns ErrUnsupported.
func (e *UnsupportedError) Unwrap() error { return ErrUnsupported }

// Product is what a BMC says about itself before a login.
type Product struct {
	Name string
	// UUID tells one BMC from another, at least until it is reset to its defaults.
	UUID string
	// Generation is often unknown: BlueField-2 and -3 share a product name.
	Generation Generation
}

// Probe returns the product in the service root, which is read once for each
// connection, without credentials. It fails with ErrNotBlueField or ErrUnsupported.
func (c *Client) Probe(ctx context.Context) (Product, error) {
	var product Product
	err := c.withPeer(ctx, func(p *peer) error {
		product = p.product
		return nil
	})
	return product, err
}

// identify connects and reads the service root, unless the peer is known.
func (l *link) identify(ctx context.Context) (*peer, error) {
	if l.peer != nil {
		return l.peer, nil
	}
	chain, err := l.dial(ctx)
	if err != nil {
		return nil, err
	}
	r := request{method: http.MethodGet, path: rootPath}
	code, body, err := l.exchange(ctx, r, "")
	var root struct{ Product, Vendor, UUID string }
	switch {
	case err != nil && !errors.Is(err, errTooLarge):
		return nil, err
	case code >= http.StatusInternalServerError || code == http.StatusTooManyRequests:
		return nil, newStatusError(l.addr, r, code, body, "")
	case code != http.StatusOK:
		return nil, fmt.Errorf("%s is %w: its service root answers %d", l.addr, ErrNotBlueField, code)
	case json.Unmarshal(body, &root) != nil:
		return nil, fmt.Errorf("%s is %w: it has no Redfish service root", l.addr, ErrNotBlueField)
	}

	product := Product{Name: clean(root.Product), UUID: clean(root.UUID), Generation: generationOf(root.Product)}
	switch {
	case product.Name == "Nvidia-BMCMezz", strings.Contains(strings.ToLower(product.Name), "bluefield"):
	case strings.Contains(product.Name, "B4") && strings.EqualFold(clean(root.Vendor), "nvidia"):
		product.Generation = BlueField4
	default:
		return nil, fmt.Errorf("%s is %w: it calls itself %.60q", l.addr, ErrNotBlueField, product.Name)
	}
	if product.Generation != GenerationUnknown && product.Generation != BlueField3 && product.Generation != BlueField4 {
		return nil, &UnsupportedError{Addr: l.addr.String(), Generation: product.Generation}
	}
	l.peer = &peer{product: product, chain: chain, names: namesOf(product.Generation)}
	return l.peer, nil
}

// Card is a card's identity.
type Card struct {
	Serial string
	// OPN is the ordering part number, or empty if unknown.
	OPN        string
	Generation Generation
}

// Login tries the password with one request, which reads the card's identity.
func (c *Client) Login(ctx context.Context) (Card, error) {
	return c.readCard(ctx, true)
}

// Card returns the card's identity, which is read once for each connection.
func (c *Client) Card(ctx context.Context) (Card, error) {
	return c.readCard(ctx, false)
}

func (c *Client) readCard(ctx context.Context, afresh bool) (card Card, err error) {
	err = c.withPeer(ctx, func(p *peer) error {
		card, err = c.card(ctx, p, afresh)
		return err
	})
	return card, err
}

func (c *Client) card(ctx context.Context, p *peer, afresh bool) (Card, error) {
	if p.card == nil || afresh {
		var chassis struct{ SerialNumber, PartNumber, Model string }
		if err := c.send(ctx, request{method: http.MethodGet, path: chassisPath}, &chassis); err != nil {
			return Card{}, err
		}
		card := Card{Serial: clean(chassis.SerialNumber), OPN: clean(chassis.PartNumber), Generation: generationOf(chassis.Model)}
		if card.Generation == GenerationUnknown {
			card.Generation = p.product.Generation
		}
		if card.Serial == "" {
			return Card{}, fmt.Errorf("the BMC at %s reports no serial number", c.Addr())
		}
		p.card = &card
	}
	switch {
	case c.serial != "" && !strings.EqualFold(p.card.Serial, clean(c.serial)):
		return *p.card, &WrongCardError{Addr: c.Addr(), Want: c.serial, Got: p.card.Serial}
	case p.card.Generation != cmp.Or(p.product.Generation, BlueField3):
		return *p.card, &UnsupportedError{Addr: c.Addr().String(), Generation: p.card.Generation}
	}
	return *p.card, nil
}

// SetPassword replaces the account's password. It works while the BMC demands a
// change, on a client without a serial number to check. Use As for later calls.
func (c *Client) SetPassword(ctx context.Context, password string) error {
	r := jsonRequest(http.MethodPatch, rootPath+"/AccountService/Accounts/{user}", map[string]string{"Password": password})
	r.secret = password
	return c.do(ctx, r, nil)
}
