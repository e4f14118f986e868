package version

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyADownloadedModuleStandsInForTheLinker(t *testing.T) {
	downloaded := debug.Module{Version: "v1.2.3", Sum: "h1:x"}
	assert.Equal(t, "v1.2.3", choose(unknown, downloaded))
	assert.Equal(t, "v2.0.0", choose("v2.0.0", downloaded))
	assert.Equal(t, unknown, choose(unknown, debug.Module{Version: "(devel)"}))
	assert.Equal(t, unknown, choose(unknown, debug.Module{Version: "v1.2.4-0.20260101000000-0123456789ab+dirty"}))
}
