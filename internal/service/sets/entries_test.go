package sets

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

func entryNamed(set string) svcv1.InterfaceEntry {
	return entryOf(&svcv1.ServiceInterfaceSet{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: set}})
}

func TestAReportCountsFromTheEntrysLastChange(t *testing.T) {
	for _, tc := range []struct {
		since    string
		reported int64
		counts   bool
	}{{"3", 2, false}, {"3", 3, true}, {"3", 4, true}, {"", 4, false}, {"", 5, true}, {"90", 5, true}} {
		entry := stamped(entryNamed("a"), tc.since)
		entry.Terminating = true
		holder := &svcv1.NodeServiceInterfaces{ObjectMeta: metav1.ObjectMeta{Generation: 5}}
		holder.Spec.Interfaces = []svcv1.InterfaceEntry{entry}
		holder.Status.InterfaceStatuses = []svcv1.InterfaceEntryStatus{{Name: entry.Name, Conditions: []metav1.Condition{
			{Type: svcv1.ConditionResourceReleased, Status: metav1.ConditionTrue, ObservedGeneration: tc.reported},
		}}}
		next, _ := nextEntries(holder, nil, nil)
		assert.Equal(t, tc.counts, len(next) == 0, "%+v", tc)
	}
}

func TestEntriesPastTheLimitDisplaceNone(t *testing.T) {
	holder, wanted := &svcv1.NodeServiceInterfaces{}, map[string]svcv1.InterfaceEntry{}
	for i := range maxEntries {
		entry := entryNamed(fmt.Sprint("set", i))
		wanted[entry.Name] = entry
	}
	holder.Spec.Interfaces, _ = nextEntries(holder, wanted, nil)
	require.Len(t, holder.Spec.Interfaces, maxEntries)

	holder.Generation, wanted["ns_a"] = 1, entryNamed("a")
	next, left := nextEntries(holder, wanted, nil)
	assert.Equal(t, holder.Spec.Interfaces, next)
	assert.Equal(t, []string{"ns_a"}, left)
}

func TestAnExistingHolderIsUsedWhateverItsName(t *testing.T) {
	theirs := &svcv1.NodeServiceInterfaces{ObjectMeta: metav1.ObjectMeta{Namespace: "dpf-operator-system", Name: "theirs"}}
	theirs.Spec.Type = svcv1.NSITypeSFC
	existing := []*svcv1.NodeServiceInterfaces{theirs}
	assert.Equal(t, "theirs", holderKey("node", svcv1.NSITypeSFC, existing).Name)
	assert.Regexp(t, `^node-vpc-my-ovn-[0-9a-f]+$`, holderKey("node", "vpc-My_OVN", existing).Name)
}

func TestGeneratedNamesAreValidAndDistinct(t *testing.T) {
	seen := map[string]bool{}
	pairs := [][2]string{{"a-b", "c"}, {"a", "b-c"}}
	for length := 1; length <= 63; length++ {
		pairs = append(pairs, [2]string{strings.Repeat("s", length), strings.Repeat("n.", 100) + "a"}, [2]string{strings.Repeat("s", length), strings.Repeat("n.", 100) + "b"})
	}
	for _, pair := range pairs {
		name := hashedName(pair[0], pair[1])
		assert.Empty(t, validation.IsDNS1123Subdomain(name), name)
		assert.Empty(t, validation.IsValidLabelValue(name), name)
		assert.False(t, seen[name], name)
		seen[name] = true
	}
}
