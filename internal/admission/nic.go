package admission

import "github.com/pitcrew/pitcrew/internal/admission/fields"

func nicHooks(rules, *fields.Warner) []hook {
	return nil
}
