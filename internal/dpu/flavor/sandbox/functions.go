package sandbox

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"
)

// fromSprig leaves out what reaches outside, is random or slow by design, or changes a value in place, which could make a cycle.
const fromSprig = `abbrev trunc trim upper lower title substr repeat trimAll trimSuffix trimPrefix nospace snakecase camelcase kebabcase
contains hasPrefix hasSuffix quote squote cat indent nindent replace plural sha1sum sha256sum sha512sum adler32sum toString
atoi int64 int float64 toDecimal split splitList splitn toStrings until untilStep add1 add sub div mod mul max min maxf minf ceil floor round
join sortAlpha default empty coalesce all any compact fromJson toJson toPrettyJson toRawJson mustFromJson mustToJson ternary
typeOf typeIs kindOf kindIs deepEqual base dir clean ext isAbs b64enc b64dec b32enc b32dec list dict get hasKey pluck pick omit
append prepend first rest last initial reverse uniq without has slice concat dig semverCompare fail
regexMatch regexFind regexFindAll regexReplaceAll regexReplaceAllLiteral regexSplit regexQuoteMeta`

var library = sync.OnceValue(func() template.FuncMap {
	functions := template.FuncMap{
		// The built-in functions that make text, so that they are bounded too.
		"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
		// Sprig's own gives another order each time.
		"keys": func(m map[string]any) []string { return slices.Sorted(maps.Keys(m)) },
		"toYaml": func(value any) (string, error) {
			text, err := yaml.Marshal(value)
			return strings.TrimSuffix(string(text), "\n"), err
		},
	}
	all := sprig.TxtFuncMap()
	for name := range strings.FieldsSeq(fromSprig) {
		functions[name] = all[name]
	}
	return functions
})

// functions returns the library, with each call paid for. A template turns a panic into its error.
func (r *run) functions() template.FuncMap {
	functions := template.FuncMap{}
	for name, function := range library() {
		inner := reflect.ValueOf(function)
		call := inner.Call
		if inner.Type().IsVariadic() {
			call = inner.CallSlice
		}
		functions[name] = reflect.MakeFunc(inner.Type(), func(args []reflect.Value) []reflect.Value {
			r.pay(weighAll(args))
			r.foresee(name, args)
			results := call(args)
			r.pay(weighAll(results[:1]))
			return results
		}).Interface()
	}
	return functions
}

func (r *run) pay(size float64) {
	if size > maxValue {
		panic(errTooLarge)
	}
	if err := r.spend(int(size)); err != nil {
		panic(err)
	}
}

var verbPattern = regexp.MustCompile(`%[^a-zA-Z%]*`)

// foresee stops, before it begins, a call that makes much out of little.
func (r *run) foresee(name string, args []reflect.Value) {
	count := func(i int) float64 { return math.Abs(float64(args[i].Int())) }
	size := func(i int) float64 { return weighAll(args[i : i+1]) }
	length := func(i int) float64 { return float64(args[i].Len()) }
	switch name {
	case "repeat":
		r.pay(count(0) * length(1))
	case "until":
		r.pay(count(0) * wordSize)
	case "untilStep":
		// Bounds near the end of the integers could wrap around, and never be reached.
		if max(count(0), count(1), count(2)) > 1<<53 {
			panic(errTooLarge)
		}
		r.pay(math.Abs(float64(args[1].Int()-args[0].Int())) / max(1, count(2)) * wordSize)
	case "indent", "nindent":
		r.pay(count(0) * float64(1+strings.Count(args[1].String(), "\n")))
	case "replace":
		r.pay(float64(strings.Count(args[2].String(), args[0].String())) * length(1))
	case "join":
		r.pay(length(0) * size(1) / wordSize)
	case "uniq":
		r.pay(size(0) * size(0) / (32 * wordSize * wordSize))
	case "without":
		r.pay(size(0) * size(1) / (32 * wordSize * wordSize))
	case "regexReplaceAll", "regexReplaceAllLiteral":
		r.pay((1 + length(1)) * length(2))
		fallthrough
	case "regexMatch", "regexFind", "regexFindAll", "regexSplit":
		r.pay(length(0) * length(1) / 4)
	case "printf":
		r.pay(printed(args[0].String(), size(1)))
	}
}

var digits = regexp.MustCompile(`\d+`)

// printed is the most that a format can add to arguments of that size: a verb can pad each of their parts, and take them again.
func printed(format string, arguments float64) float64 {
	const widest = 1e6 // The most that fmt takes.
	total := 0.0
	for _, verb := range verbPattern.FindAllString(format, -1) {
		if strings.Contains(verb, "[") {
			total += arguments
		}
		if strings.Contains(verb, "*") {
			total += widest * arguments / wordSize
		}
		for _, text := range digits.FindAllString(verb, -1) {
			width, _ := strconv.ParseFloat(text, 64) // It is all digits.
			total += min(width, widest) * arguments / wordSize
		}
	}
	return total
}

// wordSize is what each value weighs beside its content.
const wordSize = 8

// weighAll returns about how large the values would be if written out, or any size past the limit.
func weighAll(values []reflect.Value) float64 {
	total := 0
	for _, v := range values {
		weigh(v, 0, &total)
	}
	return float64(total)
}

func weigh(v reflect.Value, depth int, total *int) {
	if *total += wordSize; depth > maxDepth {
		*total += maxValue
	}
	switch kind := v.Kind(); {
	case *total > maxValue:
	case kind == reflect.String:
		*total += v.Len()
	case kind == reflect.Interface || kind == reflect.Pointer:
		weigh(v.Elem(), depth, total)
	case kind == reflect.Slice || kind == reflect.Array:
		for i := 0; i < v.Len() && *total <= maxValue; i++ {
			weigh(v.Index(i), depth+1, total)
		}
	case kind == reflect.Map:
		for entries := v.MapRange(); entries.Next() && *total <= maxValue; {
			weigh(entries.Key(), depth+1, total)
			weigh(entries.Value(), depth+1, total)
		}
	case kind == reflect.Struct:
		for i := range v.NumField() {
			weigh(v.Field(i), depth+1, total)
		}
	}
}
