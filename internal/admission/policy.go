package admission

import "github.com/pitcrew/pitcrew/internal/admission/fields"

func policyHooks(_ rules, _ *fields.Warner) []hook { return nil }
