package ovs

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// The types below read the values of RFC 7047, where a value is an atom, ["uuid", id], ["set", values]
// or ["map", pairs]. They take the usual cases without decoding twice, since a switch has thousands.

// contents returns the second element of a tagged value, and false for a value with another tag or none.
func contents(data []byte, tag string) ([]byte, bool) {
	head, rest, ok := bytes.Cut(data, []byte(","))
	if !ok || data[0] != '[' || string(bytes.Trim(head, "[\" \t\r\n")) != tag {
		return nil, false
	}
	return bytes.TrimSpace(bytes.TrimSuffix(rest, []byte("]"))), true
}

// text is a string or a UUID, and empty for an optional one that is not set.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	if _, unset := contents(data, "set"); unset {
		return nil
	}
	if id, ok := contents(data, "uuid"); ok {
		data = id
	}
	if len(data) > 1 && data[0] == '"' && bytes.IndexByte(data, '\\') < 0 {
		*t = text(data[1 : len(data)-1])
		return nil
	}
	return json.Unmarshal(data, (*string)(t))
}

// number is zero for an optional integer that is not set.
type number int

func (n *number) UnmarshalJSON(data []byte) error {
	if _, unset := contents(data, "set"); unset {
		return nil
	}
	value, err := strconv.Atoi(string(data))
	*n = number(value)
	return err
}

// texts is a set. One with a single element is written as that element.
type texts []text

func (t *texts) UnmarshalJSON(data []byte) error {
	if elements, ok := contents(data, "set"); ok {
		return json.Unmarshal(elements, (*[]text)(t))
	}
	*t = make(texts, 1)
	return (*t)[0].UnmarshalJSON(data)
}

// pairs is a map of strings, and nil if that is empty.
type pairs map[string]string

func (p *pairs) UnmarshalJSON(data []byte) error {
	data, _ = contents(data, "map")
	if string(data) == "[]" {
		return nil
	}
	var list [][2]string
	err := json.Unmarshal(data, &list)
	*p = make(pairs, len(list))
	for _, pair := range list {
		(*p)[pair[0]] = pair[1]
	}
	return err
}
