package cli

import (
	"os"
	"testing"

	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestMain(m *testing.M) { os.Exit(labtest.Main(m)) }
