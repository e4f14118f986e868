package ovn_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/hardware/ovn"
	"github.com/pitcrew/pitcrew/internal/lab/ovntest"
)

const patience = time.Minute

func dial(t *testing.T, server *ovntest.Server) *ovn.Conn {
	conn, err := ovn.Dial(t.Context(), server.Endpoint(), nil)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func keep(t *testing.T, conn *ovn.Conn, owner string, rows ...ovn.Row) map[string]bool {
	t.Helper()
	up, err := conn.Keep(t.Context(), owner, rows, nil)
	require.NoError(t, err)
	return up
}

func read(t *testing.T, conn *ovn.Conn, owner string) []ovn.Stored {
	rows, err := conn.Rows(t.Context(), owner)
	require.NoError(t, err)
	return rows
}

func named(table ovn.Table, parent, name string) ovn.Row {
	return ovn.Row{Table: table, Key: name, Parent: parent, Columns: ovn.Columns{"name": {name}}}
}

// topology draws from few keys, so that one draw edits, moves and removes the rows of the last.
func topology(r *rand.Rand, owner string) (rows []ovn.Row) {
	pick := func(words ...string) string { return words[r.IntN(len(words))] }
	some := func(words ...string) []string {
		return slices.DeleteFunc(words, func(string) bool { return r.IntN(2) == 0 })
	}
	add := func(table ovn.Table, parents []string, columns func(key string) ovn.Columns) (keys []string) {
		for _, letter := range some("a", "b", "c", "d") {
			if key := owner + string(table) + letter; len(parents) > 0 {
				keys = append(keys, key)
				rows = append(rows, ovn.Row{Table: table, Key: key, Parent: pick(parents...), Columns: columns(key), IDs: map[string]string{"note": pick("x", `"=é`)}})
			}
		}
		return keys
	}
	root := []string{""}
	dhcp := add(ovn.DHCPOptions, root, func(string) ovn.Columns {
		return ovn.Columns{"cidr": {pick("10.0.0.0/8", "10.1.0.0/16")}, "options": some("mtu=1400", "router=a=b")}
	})
	switches := add(ovn.Switch, root, func(key string) ovn.Columns { return ovn.Columns{"name": some(key)} })
	routers := add(ovn.Router, root, func(key string) ovn.Columns {
		return ovn.Columns{"name": {key}, "options": some("chassis=x"), "enabled": some(pick("true", "false"))}
	})
	add(ovn.SwitchPort, switches, func(key string) ovn.Columns {
		columns := ovn.Columns{"name": {key}, "type": some("router"), "addresses": some("unknown", "0a:00:00:00:00:01 10.0.0.2")}
		if len(dhcp) > 0 {
			columns["dhcpv4_options"] = some(pick(dhcp...))
		}
		return columns
	})
	add(ovn.ACL, switches, func(string) ovn.Columns {
		return ovn.Columns{"priority": {strconv.Itoa(r.IntN(3))}, "direction": {"from-lport"}, "match": {`inport == "p"`}, "action": {pick("allow", "drop")}}
	})
	add(ovn.RouterPort, routers, func(key string) ovn.Columns {
		return ovn.Columns{"name": {key}, "mac": {"0a:00:00:00:00:01"}, "networks": append(some("10.2.0.1/24"), "10.0.0.1/24")}
	})
	add(ovn.Route, routers, func(string) ovn.Columns { return ovn.Columns{"ip_prefix": {"0.0.0.0/0"}, "nexthop": some("10.0.0.1")} })
	add(ovn.Policy, routers, func(string) ovn.Columns {
		return ovn.Columns{"priority": {"5"}, "match": {"ip4"}, "action": {"reroute"}, "nexthops": some("10.0.0.1", "10.0.0.2")}
	})
	add(ovn.NAT, routers, func(string) ovn.Columns {
		return ovn.Columns{"type": {pick("snat", "dnat")}, "external_ip": {"10.0.0.9"}}
	})
	r.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return rows
}

// spell describes rows, with keys in place of UUIDs.
func spell(rows []ovn.Row, keys map[string]string) (lines []string) {
	for _, row := range rows {
		columns := map[string][]string{}
		for name, words := range row.Columns {
			for _, word := range slices.Sorted(slices.Values(words)) {
				if key, isUUID := keys[word]; isUUID {
					word = key
				}
				columns[name] = append(columns[name], word)
			}
		}
		lines = append(lines, fmt.Sprint(row.Table, " ", row.Key, " in ", row.Parent, columns, row.IDs["note"]))
	}
	return lines
}

func TestOneTransactionTurnsAnyRowsIntoAnyOthers(t *testing.T) {
	conn := dial(t, ovntest.Start(t, ovntest.North, nil))
	r := rand.New(rand.NewPCG(1, 2))
	keep(t, conn, "other", topology(r, "other")...)
	others := read(t, conn, "other")
	require.NotEmpty(t, others)

	var found []ovn.Stored
	for round := range 150 {
		wanted, uuids := topology(r, "own"), map[string]string{}
		for _, row := range found {
			uuids[row.Key] = row.UUID
		}
		require.NoError(t, conn.Commit(t.Context(), ovn.Diff("own", found, wanted, nil)), round)

		found = read(t, conn, "own")
		keys := map[string]string{}
		for _, row := range found {
			keys[row.UUID] = row.Key
			if before, existed := uuids[row.Key]; existed {
				require.Equal(t, before, row.UUID, "a row that stays is not made anew")
			}
		}
		var rows []ovn.Row
		for _, row := range found {
			for _, parent := range row.Parents {
				row.Parent += keys[parent]
			}
			rows = append(rows, row.Row)
		}
		require.ElementsMatch(t, spell(wanted, nil), spell(rows, keys), round)
		require.True(t, ovn.Diff("own", found, wanted, nil).Empty(), round)
	}
	keep(t, conn, "own")
	assert.Empty(t, read(t, conn, "own"))
	assert.ElementsMatch(t, others, read(t, conn, "other"))
}

func TestWhatOthersAddStaysAndWhatTheyChangeIsPutBack(t *testing.T) {
	server := ovntest.Start(t, ovntest.North, nil)
	conn, rows := dial(t, server), []ovn.Row{named(ovn.Switch, "", "ours"), named(ovn.SwitchPort, "ours", "port")}
	keep(t, conn, "own", rows...)
	require.NoError(t, conn.WatchRows(t.Context(), "own"))

	server.Ctl("ls-add", "theirs")
	require.NoError(t, conn.Ping(t.Context()))
	assert.Empty(t, conn.Changed(), "others' rows are not watched")

	server.Ctl("lsp-add", "ours", "guest", "--", "set", "Logical_Switch_Port", "port", "external_ids:team=a", "enabled=false", "up=true")
	require.Eventually(t, func() bool { return len(conn.Changed()) > 0 }, patience, time.Millisecond)
	assert.Equal(t, map[string]bool{"port": true}, keep(t, conn, "own", rows...))
	assert.Empty(t, server.Column(ovn.SwitchPort, "enabled"))
	assert.Contains(t, server.Column(ovn.SwitchPort, "external_ids"), "team=a")

	keep(t, conn, "own", rows[0])
	assert.Equal(t, []string{"guest"}, server.Column(ovn.SwitchPort, "name"))
	_, err := conn.Keep(t.Context(), "own", nil, func(row ovn.Row) bool { return row.Key == "ours" })
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"ours", "theirs"}, server.Column(ovn.Switch, "name"), "a held row stays")
	keep(t, conn, "own")
	assert.Equal(t, []string{"theirs"}, server.Column(ovn.Switch, "name"))
}

func TestATransactionFromAnOldReadingHasNoEffect(t *testing.T) {
	server := ovntest.Start(t, ovntest.North, nil)
	conn, rows := dial(t, server), []ovn.Row{named(ovn.Switch, "", "ours")}
	twice := ovn.Diff("own", nil, rows, nil)
	require.NoError(t, conn.Commit(t.Context(), twice))
	require.ErrorIs(t, conn.Commit(t.Context(), twice), ovn.ErrConflict)

	removal := ovn.Diff("own", read(t, conn, "own"), nil, nil)
	server.Ctl("lsp-add", "ours", "guest")
	require.ErrorIs(t, conn.Commit(t.Context(), removal), ovn.ErrConflict)
	assert.Equal(t, []string{"ours"}, server.Column(ovn.Switch, "name"))
}

func TestARefusalChangesNothingAndReadsTheSameEachTime(t *testing.T) {
	server := ovntest.Start(t, ovntest.North, nil)
	server.Ctl("ls-add", "theirs", "--", "lsp-add", "theirs", "taken")
	conn, rows := dial(t, server), []ovn.Row{named(ovn.Switch, "", "ours"), named(ovn.SwitchPort, "ours", "taken")}
	texts := map[string]bool{}
	for range 10 {
		_, err := conn.Keep(t.Context(), "own", rows, nil)
		require.ErrorContains(t, err, "constraint violation")
		require.ErrorContains(t, err, "taken")
		texts[err.Error()] = true
	}
	assert.Len(t, texts, 1)
	assert.Empty(t, read(t, conn, "own"))
}

func TestOnlyTheOwnersChassisArePruned(t *testing.T) {
	server := ovntest.Start(t, ovntest.South, nil)
	conn := dial(t, server)
	require.NoError(t, conn.WatchChassis(t.Context(), "own"))
	for i, name := range []string{"own-stays", "own-goes", "other-stays"} {
		owner, _, _ := strings.Cut(name, "-")
		server.Ctl("chassis-add", name, "geneve", "192.0.2."+strconv.Itoa(i+1))
		server.Ctl("set", "Chassis", name, fmt.Sprintf("other_config:%s=%q", ovn.MarkKey, ovn.Mark(owner)), "--", "create", "Chassis_Private", "name="+name)
	}
	require.Eventually(t, func() bool { return len(conn.Changed()) > 0 }, patience, time.Millisecond)
	kept, err := conn.PruneChassis(t.Context(), "own", func(name string) bool { return name == "own-stays" })
	require.NoError(t, err)
	assert.Equal(t, map[string]bool{"own-stays": true}, kept)
	for _, table := range []ovn.Table{"Chassis", "Chassis_Private"} {
		assert.ElementsMatch(t, []string{"own-stays", "other-stays"}, server.Column(table, "name"))
	}
	assert.Len(t, server.Column("Encap", "ip"), 2)
	assert.ErrorContains(t, conn.WatchRows(t.Context(), "own"), "unknown database")
}

func TestTLSIsVerifiedBothWays(t *testing.T) {
	serving, client := ovntest.Certificates(t)
	_, stranger := ovntest.Certificates(t)
	server := ovntest.Start(t, ovntest.North, serving)
	try := func(credentials ovn.Credentials, name string) error {
		config, err := credentials.Config(name)
		require.NoError(t, err)
		conn, err := ovn.Dial(t.Context(), server.Endpoint(), config)
		if err == nil {
			defer conn.Close()
			_, err = conn.Rows(t.Context(), "own")
		}
		return err
	}
	assert.NoError(t, try(*client, ""))
	assert.NoError(t, try(*client, "ovn.test"))
	assert.ErrorContains(t, try(*client, "other.test"), "not other.test")
	assert.ErrorContains(t, try(*stranger, ""), "unknown authority")
	assert.Error(t, try(ovn.Credentials{CA: client.CA, Certificate: stranger.Certificate, Key: stranger.Key}, ""))
	_, err := ovn.Dial(t.Context(), ovn.Endpoint{Address: server.Endpoint().Address}, nil)
	assert.Error(t, err)

	_, err = ovn.Credentials{CA: client.CA, Certificate: client.Certificate, Key: stranger.Key}.Config("")
	assert.EqualError(t, err, "the certificate and the key are not a pair in PEM")
}

func TestAConnectionEndsWithItsServer(t *testing.T) {
	server := ovntest.Start(t, ovntest.North, nil)
	conn := dial(t, server)
	server.Stop()
	<-conn.Done()
	assert.EqualError(t, conn.Ping(t.Context()), "the server closed the connection")
	_, err := ovn.Dial(t.Context(), server.Endpoint(), nil)
	assert.EqualError(t, err, "connect: connection refused")
}
