package ansible

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

// python runs a script under Ansible's own interpreter. It reads `given`, and sets `answer`.
func python[In, Out any](t *testing.T, script string, given In) (answer Out) {
	t.Helper()
	program, err := os.ReadFile(labtest.Tool(t, "ansible-playbook"))
	require.NoError(t, err)
	first, _, _ := strings.Cut(string(program), "\n")
	interpreter := strings.Fields(strings.TrimPrefix(first, "#!"))
	input, err := json.Marshal(given)
	require.NoError(t, err)
	script = "import json, sys\ngiven = json.load(sys.stdin)\n" + script + "\njson.dump(answer, sys.stdout)"
	command := exec.CommandContext(t.Context(), interpreter[0], append(interpreter[1:], "-c", script)...)
	var stderr bytes.Buffer
	command.Stdin, command.Stderr = bytes.NewReader(input), &stderr
	command.Env = append(os.Environ(), "LC_ALL=C.UTF-8", "ANSIBLE_HOME="+t.TempDir(), "ANSIBLE_HOST_PATTERN_MISMATCH=ignore")
	output, err := command.Output()
	require.NoError(t, err, stderr.String())
	require.NoError(t, json.Unmarshal(output, &answer), "%s", output)
	return answer
}

// texts returns seeded strings of up to so many pieces.
func texts(count, most int, pieces ...string) []string {
	random := rand.New(rand.NewPCG(1, 2))
	all := make([]string, count)
	for i := range all {
		for range 1 + random.IntN(most) {
			all[i] += pieces[random.IntN(len(pieces))]
		}
	}
	return all
}

var fleet = Inventory{Group: "web", Hosts: []string{"a1", "a2", "b1", "b10", "web-1"}}

func TestALimitSelectsWhatAnsibleSelects(t *testing.T) {
	limits := texts(2000, 4, "a1", "b1", "web", "all", "a", "b", "1", "*", "?", "[0]", "[-1]", "[1:]", "[1:2]", "[0:0]", "[9]", "[ab]", "[!a]",
		",", ",", ":", " ", "!", "&", "~", ".", "localhost", "ungrouped", "(a|b)")
	type verdict struct {
		Hosts     []string
		Localhost bool
	}
	want := python[map[string][]string, []*verdict](t, `
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
answer = []
m = InventoryManager(DataLoader(), parse=False)
m.add_group("web")
for host in given["hosts"]:
    m.add_host(host, group="web")
m.reconcile_inventory()
for limit in given["limits"]:
    m.clear_caches()
    try:
        m.subset(limit)
        answer.append({"Hosts": sorted(h.name for h in m.get_hosts("all")), "Localhost": bool(m.get_hosts("localhost"))})
    except Exception:
        answer.append(None)
`, map[string][]string{"limits": limits, "hosts": fleet.Hosts})
	partial := 0
	for i, limit := range limits {
		hosts, err := fleet.Select(limit)
		switch {
		case want[i] == nil:
			assert.Error(t, err, "%q", limit)
		case err != nil:
			assert.Regexp(t, "~|::", limit, "only a regular expression or an address may be beyond us: %v", err)
		default:
			assert.Equal(t, *want[i], verdict{hosts, fleet.SelectsLocalhost(limit)}, "%q", limit)
			if len(hosts) > 0 && len(hosts) < len(fleet.Hosts) {
				partial++
			}
		}
	}
	assert.Greater(t, partial, 50, "the limits must exercise something")
}

func TestALimitFromAFileCannotBeEvaluated(t *testing.T) {
	_, err := fleet.Select("a1,@retry")
	assert.ErrorContains(t, err, `"@retry" names a file`)
}

func TestEachValueOfTheCommandLineStaysOneArgument(t *testing.T) {
	assert.Equal(t, "--tags a,b --limit h*:!h1 --skip-tags c", CommandLine("a,b", "h*:!h1", "c"))
	assert.Empty(t, CommandLine("", "", ""))

	values := texts(500, 5, "a", " ", "'", `"`, `\`, "-", "-e", "\n", "\t", "#", "$x", "=", "é", ";")
	// Python's own parser drops a value that is exactly this.
	values = slices.DeleteFunc(values, func(value string) bool { return value == "--" })
	lines := make([]string, len(values))
	for i, value := range values {
		lines[i] = CommandLine(value, value, value)
	}
	got := python[[]string, [][]string](t, `
import argparse, shlex
parser = argparse.ArgumentParser()
for option in "--tags", "--limit", "--skip-tags", "-e":
    parser.add_argument(option)
answer = [[a.tags, a.limit, a.skip_tags] for a in (parser.parse_args(shlex.split(line)) for line in given)]
`, lines)
	for i, value := range values {
		assert.Equal(t, []string{value, value, value}, got[i], lines[i])
	}
}

func TestAnsibleReadsVariablesBackAsTheyWere(t *testing.T) {
	vars := Vars{"numbers": json.RawMessage(`[1e3, 1E-7, 1.5e+300, 0.5, -0, 9007199254740993]`), "empty": json.RawMessage(`[{}, [], null, "", true]`)}
	for _, text := range texts(1000, 3, "0", "12", ":30", "e3", "x1", "_", ".", "no", "On", "~", "=", "<<", "2001-01-01", " ", "\n", "\r", "#", "{{ a }}", "'", `"`, "-", "\u0085", "😀", ".inf") {
		Set(vars, text, text)
	}
	text, err := YAML(vars)
	require.NoError(t, err)
	got := python[string, json.RawMessage](t, "from ansible.parsing.dataloader import DataLoader\nanswer = DataLoader().load(given)", text)
	want, err := json.Marshal(vars)
	require.NoError(t, err)
	assert.JSONEq(t, string(want), string(got))
	assert.Contains(t, string(got), "9007199254740993")

	_, err = YAML(json.RawMessage(strings.Repeat("[", 200) + strings.Repeat("]", 200)))
	assert.ErrorContains(t, err, "nested more than 100 deep")
}

const output = `
TASK [Probe] *******************************************************************
failed: [a] (item=1) => {"changed": false}
failed: [a] (item=2) => {"changed": false}
...ignoring
fatal: [b]: FAILED! => {"msg": "rescued below"}
fatal: [c]: UNREACHABLE! => {"unreachable": true}

RUNNING HANDLER [net : Restart [eth0]] ***
` + "\x1b[0;31mfatal: [d -> localhost]: FAILED! => {}\x1b[0m\r\n"

const recapOfOutput = `
PLAY RECAP *********************************************************************
a                          : ok=1    changed=0    unreachable=0    failed=0    skipped=0    rescued=0    ignored=1
b                          : ok=1    changed=0    unreachable=0    failed=0    skipped=0    rescued=1    ignored=0
c                          : ok=0    changed=0    unreachable=1    failed=0    skipped=0    rescued=0    ignored=0
d                          : ok=1    changed=0    unreachable=0    failed=1    skipped=0    rescued=0    ignored=0
`

func TestFailuresNameTheTaskInWhichEachHostDroppedOut(t *testing.T) {
	c, d := Failure{"c", "Probe", true}, Failure{"d", "net : Restart [eth0]", false}
	assert.Equal(t, []Failure{c, d}, Failures(output+recapOfOutput))
	assert.Equal(t, []Failure{{"b", "Probe", false}, c, d}, Failures(output), "a run that was cut short")
	assert.Equal(t, []Failure{{"c", "", true}, {"d", "", false}}, Failures(recapOfOutput))
	assert.Empty(t, Failures("ERROR! the playbook could not be found"))
}

func FuzzParsers(f *testing.F) {
	for _, seed := range []string{output + recapOfOutput, "web[1:],!a?,&~.1", "[", "all[99999999999999999999:]", "all[-99999999999999999999]", "[]", "[!]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		hosts, _ := fleet.Select(text)
		assert.Subset(t, fleet.Hosts, hosts)
		for _, failure := range Failures(text) {
			assert.NotEmpty(t, failure.Host)
		}
	})
}
