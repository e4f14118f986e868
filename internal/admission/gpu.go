package admission

import "github.com/pitcrew/pitcrew/internal/admission/fields"

func gpuHooks(rules, *fields.Warner) []hook {
	return nil
}
