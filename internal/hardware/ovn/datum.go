package ovn

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var anyUUID = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// datum is any column's value, as sorted words. A pair of a map is key=value, and the empty string is no word.
type datum []string

func (d *datum) UnmarshalJSON(data []byte) error {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	}
	elements, isMap := []any{value}, false
	if tagged, ok := value.([]any); ok && len(tagged) == 2 && (tagged[0] == "set" || tagged[0] == "map") {
		if elements, ok = tagged[1].([]any); !ok {
			return fmt.Errorf("%.60s is not a set or a map", data)
		}
		isMap = tagged[0] == "map"
	}
	*d = nil
	for _, element := range elements {
		word, ok := atom(element)
		if isMap {
			word, ok = pair(element)
		}
		if !ok {
			return fmt.Errorf("%.60s is not a value", data)
		}
		if word != "" {
			*d = append(*d, word)
		}
	}
	slices.Sort(*d)
	return nil
}

func atom(value any) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), true
	case bool:
		return strconv.FormatBool(v), true
	case []any:
		if len(v) == 2 && v[0] == "uuid" {
			id, ok := v[1].(string)
			return id, ok
		}
	}
	return "", false
}

func pair(value any) (string, bool) {
	both, _ := value.([]any)
	if len(both) != 2 {
		return "", false
	}
	key, keyOK := atom(both[0])
	word, wordOK := atom(both[1])
	return key + "=" + word, keyOK && wordOK
}

func (d datum) one() string {
	if len(d) == 0 {
		return ""
	}
	return d[0]
}

func (d datum) pairs() map[string]string {
	pairs := make(map[string]string, len(d))
	for _, word := range d {
		key, value, _ := strings.Cut(word, "=")
		pairs[key] = value
	}
	return pairs
}

// columnType says how a column's words are sent.
type columnType int

const (
	text columnType = iota
	texts
	integer
	boolean
	dictionary
	// dhcpReference holds the key of a row of DHCPOptions.
	dhcpReference
)

func (t columnType) encode(words []string) any {
	elements := make([]any, len(words))
	for i, word := range words {
		switch key, value, _ := strings.Cut(word, "="); t {
		case integer:
			elements[i] = json.Number(word)
		case boolean:
			elements[i] = word == "true"
		case dictionary:
			elements[i] = []string{key, value}
		default:
			elements[i] = word
		}
	}
	switch t {
	case text:
		return datum(words).one()
	case dictionary:
		return []any{"map", elements}
	}
	return []any{"set", elements}
}

func uuid(id string) []string { return []string{"uuid", id} }

// is and having are conditions: on a column's value, and on one pair of a map.
func is(column string, value any) []any { return []any{[]any{column, "==", value}} }

func having(column, key, value string) []any {
	return []any{[]any{column, "includes", dictionary.encode([]string{key + "=" + value})}}
}

// unchanged is an operation that fails the transaction unless a row is as it was read.
func unchanged(table, id, version string) object {
	return object{
		"op": "wait", "timeout": 0, "table": table, "where": is("_uuid", uuid(id)),
		"columns": []string{"_version"}, "until": "==", "rows": []object{{"_version": uuid(version)}},
	}
}
