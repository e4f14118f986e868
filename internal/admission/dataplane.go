package admission

import "github.com/pitcrew/pitcrew/internal/admission/fields"

func dataplaneHooks(_ rules, _ *fields.Warner) []hook { return nil }
