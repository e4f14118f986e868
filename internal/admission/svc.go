package admission

import "github.com/pitcrew/pitcrew/internal/admission/fields"

func svcHooks(rules, *fields.Warner) []hook {
	return nil
}
