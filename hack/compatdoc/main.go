// Compatdoc rewrites the list of fields in the compatibility page.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/pitcrew/pitcrew/internal/admission/fields"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "compatdoc:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: compatdoc PAGE")
	}
	page, err := os.ReadFile(args[0])
	if err != nil {
		return err
	}
	updated, err := fields.UpdatePage(string(page))
	if err != nil {
		return fmt.Errorf("%s: %w", args[0], err)
	}
	return os.WriteFile(args[0], []byte(updated), 0o644)
}
