package control_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkAThousandNodesJoinAVPC times a new VPC with a gateway and an interface on each node, until all is Ready.
func BenchmarkAThousandNodesJoinAVPC(b *testing.B) {
	require.Equal(b, 1, b.N, "run it with -benchtime 1x")
	names := make([]string, 1000)
	for i := range names {
		names[i] = fmt.Sprint("dpu-", i)
	}
	r := newRigOf(b, names, nil)
	b.ResetTimer()
	r.working()
	b.StopTimer()

	r.rest()
	writes := len(r.made("write"))
	time.Sleep(5 * quiet)
	require.Len(b, r.made("write"), writes, "it writes at rest")
	b.ReportMetric(float64(writes)/float64(len(names)), "writes/node")
	b.ReportMetric(float64(len(r.north.Rows())), "rows")
}
