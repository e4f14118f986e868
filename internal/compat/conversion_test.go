package compat_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/compat"
)

const withWebhook = "  conversion: {strategy: Webhook}\n"

// storedAs returns a CRD with the named storage version.
func storedAs(name string, versions ...string) string {
	text := strings.ReplaceAll(widgets(versions...), "storage: true", "storage: false")
	for _, served := range []string{"true", "false"} {
		start := "name: " + name + ", served: " + served + ", storage: "
		text = strings.Replace(text, start+"false", start+"true", 1)
	}
	return text
}

func unserved(version string) string {
	return strings.Replace(version, "served: true", "served: false", 1)
}

func storageMoved(from, to string) string {
	return fmt.Sprintf("- storageVersion - WARNING - storage version changed : %q -> %q", from, to)
}

func legacyLost(from, to string) string {
	return fmt.Sprintf("\n- %s -> %s - ^.spec.legacy - existingFieldRemoval - ERROR - removed field : %[1]s.^.spec.legacy", from, to)
}

func TestDroppingAWebhookReportsTheDifferencesThatItBridged(t *testing.T) {
	const dropped = `- conversionStrategy - WARNING - conversion strategy changed : "Webhook" -> "None"`
	ignore, err := configOf(t, "conversion: Ignore")
	require.NoError(t, err)
	alpha := version("v1alpha1", `properties: {legacy: {}}`)
	differing := storedAs("v1alpha1", alpha, version("v1", `properties: {replicas: {}}`))
	alike := storedAs("v1alpha1", alpha, version("v1", `properties: {legacy: {}}`))
	for _, config := range []compat.Config{{}, ignore} {
		assert.Equal(t, dropped+legacyLost("v1alpha1", "v1"), lines(t, differing+withWebhook, differing, config))
		assert.Equal(t, dropped, lines(t, alike+withWebhook, alike, config))
		assert.Empty(t, lines(t, differing+withWebhook, differing+withWebhook, config))
	}
}

func TestMovingStorageToAVersionThatLacksAFieldIsOneError(t *testing.T) {
	const wide, narrow = `properties: {a: {}, legacy: {}}`, `properties: {a: {}}`
	alpha, v1, v2 := version("v1alpha1", wide), version("v1", narrow), version("v2", wide)
	before, after := storedAs("v1alpha1", alpha, v1), storedAs("v1", alpha, v1)
	moved, lost := storageMoved("v1alpha1", "v1"), legacyLost("v1alpha1", "v1")
	for name, c := range map[string]struct{ old, new, want string }{
		"both served":          {before, after, moved + lost},
		"to an unserved one":   {storedAs("v1alpha1", alpha, unserved(v1)), storedAs("v1", alpha, unserved(v1)), moved + lost},
		"from an unserved one": {storedAs("v1alpha1", unserved(alpha), v1), storedAs("v1", unserved(alpha), v1), moved + lost},
		"to a lower one":       {storedAs("v2", v1, v2), storedAs("v1", v1, v2), storageMoved("v2", "v1") + legacyLost("v2", "v1")},
		"to a new one":         {storedAs("v1alpha1", alpha), after, moved + lost},
		"to a wider one":       {after, before, storageMoved("v1", "v1alpha1")},
		"with a webhook":       {before + withWebhook, after + withWebhook, moved},
		"as the webhook goes":  {before + withWebhook, after, `- conversionStrategy - WARNING - conversion strategy changed : "Webhook" -> "None"` + "\n" + moved + lost},
		"gone from both": {
			before, storedAs("v1", version("v1alpha1", narrow), v1),
			"- existingFieldRemoval - ERROR - removed field : v1alpha1.^.spec.legacy\n" + moved,
		},
	} {
		assert.Equal(t, c.want, lines(t, c.old, c.new, compat.Config{}), name)
	}

	deprecated := strings.NewReplacer("legacy: {}", `legacy: {description: "Deprecated: unused."}`).Replace
	assert.Equal(t, moved+strings.Replace(lost, "ERROR", "WARNING", 1),
		lines(t, deprecated(before), deprecated(after), compat.Config{AllowRemovalDeprecations: true}))
}

func TestMovingStorageReportsOnlyWhatIsPruned(t *testing.T) {
	const preserve = `x-kubernetes-preserve-unknown-fields: true`
	for _, c := range []schemaCase{
		{preserve, ``, ` - preserveUnknownFields - ERROR - unknown fields are no longer preserved : true -> false`},
		{`additionalProperties: true`, ``, ` - additionalProperties - ERROR - additional properties are now pruned`},
		{preserve, preserve + `, additionalProperties: true`, ` - additionalProperties - ERROR - the fields inside additional properties are now pruned`},
		{`x-kubernetes-embedded-resource: true`, ``, ` - embeddedResource - ERROR - embedded resource removed : true -> false`},
		{`nullable: true`, ``, ` - nullable - ERROR - nullable removed : true -> false`},
		{preserve, preserve + `, properties: {a: {type: object}}`, `.a - fieldAddition - ERROR - field constrained where stored objects may already hold a value`},
		{preserve, preserve + `, properties: {a: {type: string}}`, ``},
		{`description: a, maxLength: 9`, `description: b, maxLength: 5`, ``},
	} {
		want := storageMoved("v1alpha1", "v1")
		if c.want != "" {
			want += "\n- v1alpha1 -> v1 - ^.spec" + c.want
		}
		alpha, v1 := version("v1alpha1", c.old), version("v1", c.new)
		assert.Equal(t, want, lines(t, storedAs("v1alpha1", alpha, v1), storedAs("v1", alpha, v1), compat.Config{}), "%s becomes %s", c.old, c.new)
	}
}

func TestStorageMayMoveBetweenVersionsWithoutASchema(t *testing.T) {
	bare, v1 := "  - {name: v0, served: false, storage: false}\n", version("v1", "")
	assert.Contains(t, lines(t, storedAs("v0", bare, v1), storedAs("v1", bare, v1), compat.Config{}), storageMoved("v0", "v1"))
	assert.Contains(t, lines(t, storedAs("v1", bare, v1), storedAs("v0", bare, v1), compat.Config{}), storageMoved("v1", "v0"))
}
