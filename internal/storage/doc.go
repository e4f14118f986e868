// Package storage has the tests that run the storage stack's parts together.
package storage
