package kube

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
)

// ShortHash returns the first eight hex digits of the data's SHA-256.
func ShortHash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:4])
}

// JSONHash is ShortHash over a value's JSON. The value must be one that JSON can hold.
func JSONHash[T any](value T) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("hashing a %T: %v", value, err))
	}
	return ShortHash(data)
}
