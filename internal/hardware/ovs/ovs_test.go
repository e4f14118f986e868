package ovs

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The tests that run these commands against a real switch are in internal/chain.

const database = `[{"rows":[{"iface_types":["set",["dpdk","patch","system"]]}]},
{"rows":[{"name":"br-sfc","datapath_type":"netdev","fail_mode":"secure","external_ids":["map",[]],"ports":["set",[["uuid","P1"],["uuid","P2"]]]},
	{"name":"br-k","datapath_type":"","fail_mode":["set",[]],"external_ids":["map",[["k","v"]]],"ports":["uuid","P3"]}]},
{"rows":[{"_uuid":["uuid","P1"],"name":"p0","interfaces":["uuid","I1"],"external_ids":["map",[["dpf-type","physical"]]]},
	{"_uuid":["uuid","P2"],"name":"gone","interfaces":["uuid","I2"],"external_ids":["map",[]]},
	{"_uuid":["uuid","P3"],"name":"bond0","interfaces":["set",[["uuid","I3"],["uuid","I4"]]],"external_ids":["map",[]]}]},
{"rows":[{"_uuid":["uuid","I1"],"name":"p0","type":"dpdk","ofport":3,"mtu":9216,"mtu_request":9216,"error":["set",[]],"admin_state":"down",
		"options":["map",[]],"external_ids":["map",[["a,\"b]","é\n"]]]},
	{"_uuid":["uuid","I2"],"name":"gone","type":"","ofport":-1,"mtu":["set",[]],"mtu_request":["set",[]],"error":"set, \"gone\""},
	{"_uuid":["uuid","I3"],"name":"e0"},{"_uuid":["uuid","I4"],"name":"e1"}]},
{"rows":[{"ca_cert":"/ca","certificate":"/crt","private_key":"/key"}]}]`

func TestTheDatabaseIsReadInEveryNotationOfItsValues(t *testing.T) {
	state, err := parseState([]byte(database))
	require.NoError(t, err)
	assert.Equal(t, map[string]Bridge{"br-sfc": {Userspace: true, Secure: true}, "br-k": {IDs: map[string]string{"k": "v"}}}, state.Bridges)
	assert.Equal(t, &Port{
		UUID: "P1", Name: "p0", Bridge: "br-sfc", Type: TypeDPDK, Number: 3, MTU: 9216, MTURequest: 9216, Down: true,
		IDs: map[string]string{`a,"b]`: "é\n"}, PortIDs: map[string]string{"dpf-type": "physical"},
	}, state.Ports["p0"])
	assert.Equal(t, &TLS{CA: "/ca", Certificate: "/crt", Key: "/key"}, state.TLS)
	assert.Equal(t, `set, "gone"`, state.Ports["gone"].Problem())
	for _, name := range []string{"bond0", "e0", "e1"} {
		assert.True(t, state.Ports[name].Bonded, name)
		assert.Equal(t, "br-k", state.Ports[name].Bridge, name)
	}

	assert.Equal(t, TypeDPDK, state.DeviceType("br-sfc", TypeDPDK))
	assert.Equal(t, TypeSystem, state.DeviceType("br-k", TypeDPDK), "the kernel's datapath has no such ports")
	assert.Equal(t, TypeSystem, state.DeviceType("br-sfc", "doca"))

	_, err = parseState([]byte(`[{"error":"unknown column","details":"no mtu"},null]`))
	require.EqualError(t, err, "unknown column: no mtu")
}

const dump = `OFPST_FLOW reply (OF1.4) (xid=0x2): flags=[more]
 cookie=0x5, duration=0.036s, table=0, n_packets=7, n_bytes=700, idle_age=3, priority=22,metadata=0,in_port=LOCAL,dl_vlan=7 actions=pop_vlan,resubmit(,200)
OFPST_FLOW reply (OF1.4) (xid=0x2):
 cookie=0x7, duration=0.018s, table=201, n_packets=0, n_bytes=0, hard_timeout=300, reset_counts reg1=0x70001,metadata=0x55 actions=drop
`

func TestADumpOfFlowsIsRead(t *testing.T) {
	flows, err := parseFlows(dump)
	require.NoError(t, err)
	require.Equal(t, []Installed{
		{Flow{Cookie: 5, Priority: 22, Match: "metadata=0,in_port=LOCAL,dl_vlan=7", Actions: "pop_vlan,resubmit(,200)"}, 7, 700},
		{Flow{Cookie: 7, Table: 201, Priority: 32768, Match: "reg1=0x70001,metadata=0x55", Actions: "drop"}, 0, 0},
	}, flows)
	assert.Equal(t, []uint64{65534, 7, 0x70001, 0}, []uint64{flows[0].Field("in_port"), flows[0].Field("dl_vlan"), flows[1].Field("reg1"), flows[1].Field("reg")})
}

func TestAComplaintIsTheSameEachTime(t *testing.T) {
	assert.Equal(t, "ovsdb-client: failed to connect", complaint("2026-01-02T03:04:05Z|00001|reconnect|WARN|no\n\novsdb-client: failed to connect\nmore\n"))
}

func TestANameThatAToolWouldMisreadIsRefused(t *testing.T) {
	for _, name := range []string{"", "--", "-x", "a b", "a\n", "../a", strings.Repeat("a", 201)} {
		assert.Error(t, CheckName(name), name)
	}
	assert.NoError(t, CheckName("p_brsfc_to_br-ext.7"))
}

func FuzzWhatTheToolsPrintIsReadOrRefused(f *testing.F) {
	f.Add(database)
	f.Add(dump)
	f.Fuzz(func(t *testing.T, printed string) {
		state, err := parseState([]byte(printed))
		require.NotEqual(t, state == nil, err == nil)
		flows, _ := parseFlows(printed)
		require.LessOrEqual(t, len(flows), strings.Count(printed, " actions="))
	})
}
