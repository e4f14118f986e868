package plan

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"go4.org/netipx"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/ovn"
)

const (
	defaultReconnect    = 5 * time.Second
	maxReconnectSeconds = 3600
	// maxTenant is in bytes, and each of a VPC's rows has them.
	maxTenant = 253
	// longestPrefix leaves room for the router and one interface.
	longestPrefix = 30
)

var (
	specPath   = field.NewPath("spec")
	ipv4Path   = specPath.Child("bridgedNetwork", "ipam", "ipv4")
	subnetPath = ipv4Path.Child("subnet")

	// reserved can hold no subnet. The link-local range has the links between a VPC's routers.
	reserved = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("169.254.0.0/16"), netip.MustParsePrefix("224.0.0.0/3"),
	}
)

// Database says how to reach one database.
type Database struct {
	Endpoints ovn.Endpoints
	Reconnect time.Duration
}

// Parameters are those of a class, with their defaults.
type Parameters struct {
	North, South Database
	// Secret and ChassisSecret are in the manager's namespace, and empty where no endpoint needs them.
	Secret, ChassisSecret, ServerName string
	TunnelPool, GatewayPool           string
}

// ReadParameters reads a class of vpcv1.OVNProvisioner.
func ReadParameters(class *vpcv1.IsolationClass) (Parameters, field.ErrorList) {
	var problems field.ErrorList
	path, unread := specPath.Child("parameters"), maps.Clone(class.Spec.Parameters)
	var known []string
	take := func(key string) string {
		defer delete(unread, key)
		known = append(known, key)
		return unread[key]
	}
	database := func(endpointKey, reconnectKey string) Database {
		d := Database{Reconnect: defaultReconnect}
		var err error
		if text := take(endpointKey); text == "" {
			problems = append(problems, field.Required(path.Key(endpointKey), "as in tcp:192.0.2.1:6641"))
		} else if d.Endpoints, err = ovn.ParseEndpoints(text); err != nil {
			problems = append(problems, field.Invalid(path.Key(endpointKey), text, err.Error()))
		}
		if text := take(reconnectKey); text != "" {
			seconds, err := strconv.Atoi(text)
			if d.Reconnect = time.Duration(seconds) * time.Second; err != nil || seconds < 1 || seconds > maxReconnectSeconds {
				problems = append(problems, field.Invalid(path.Key(reconnectKey), text, "must be a number of seconds from 1 to "+strconv.Itoa(maxReconnectSeconds)))
			}
		}
		return d
	}
	name := func(key, fallback string) string {
		text := take(key)
		if text == "" {
			return fallback
		}
		if len(validation.IsDNS1123Subdomain(text)) > 0 {
			problems = append(problems, field.Invalid(path.Key(key), text, "must be a name of lower-case letters, digits, dashes and dots"))
		}
		return text
	}
	p := Parameters{
		North:  database(vpcv1.ParameterNorthbound, vpcv1.ParameterNorthboundReconnect),
		South:  database(vpcv1.ParameterSouthbound, vpcv1.ParameterSouthboundReconnect),
		Secret: name(vpcv1.ParameterTLSSecret, ""), ChassisSecret: name(vpcv1.ParameterChassisTLSSecret, ""), ServerName: take(vpcv1.ParameterTLSServerName),
		TunnelPool: name(vpcv1.ParameterTunnelPool, "vpc-ippool-vtep"), GatewayPool: name(vpcv1.ParameterGatewayPool, "vpc-ippool-gateway"),
	}
	forTLS := func(key, value string, used, needed bool) {
		if used && needed && value == "" {
			problems = append(problems, field.Required(path.Key(key), "an ssl: endpoint needs it"))
		} else if !used && value != "" && p.North.Endpoints != nil && p.South.Endpoints != nil {
			problems = append(problems, field.Forbidden(path.Key(key), "it has no ssl: endpoint to be used for"))
		}
	}
	anyTLS := p.North.Endpoints.TLS() || p.South.Endpoints.TLS()
	forTLS(vpcv1.ParameterTLSSecret, p.Secret, anyTLS, true)
	forTLS(vpcv1.ParameterTLSServerName, p.ServerName, anyTLS, false)
	forTLS(vpcv1.ParameterChassisTLSSecret, p.ChassisSecret, p.South.Endpoints.TLS(), true)
	if p.TunnelPool == p.GatewayPool {
		problems = append(problems, field.Invalid(path.Key(vpcv1.ParameterGatewayPool), p.GatewayPool, "must differ from the tunnels' pool"))
	}
	for _, key := range slices.Sorted(maps.Keys(unread)) {
		problems = append(problems, field.NotSupported(path, key, known))
	}
	if owner := class.Annotations[vpcv1.OwnerAnnotation]; len(validation.IsValidLabelValue(owner)) > 0 {
		problems = append(problems, field.Invalid(field.NewPath("metadata", "annotations").Key(vpcv1.OwnerAnnotation), owner, "must be fit for a label's value"))
	}
	return p, problems
}

func validateSelector(selector *metav1.LabelSelector) field.ErrorList {
	problems := metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, specPath.Child("nodeSelector"))
	slices.SortFunc(problems, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	return problems
}

// ValidateVPC returns what is wrong with a VPC.
func ValidateVPC(vpc *vpcv1.DPUVPC) field.ErrorList {
	problems := validateSelector(vpc.Spec.NodeSelector)
	if tenant := vpc.Spec.Tenant; len(tenant) > maxTenant {
		problems = append(problems, field.TooLong(specPath.Child("tenant"), "", maxTenant))
	} else if note(tenant) != tenant {
		problems = append(problems, field.Invalid(specPath.Child("tenant"), tenant, "must have only printable characters"))
	}
	return problems
}

// ValidateNetwork returns what is wrong with a network, beside the others of its namespace.
func ValidateNetwork(network *vpcv1.DPUVirtualNetwork, others []vpcv1.DPUVirtualNetwork) field.ErrorList {
	subnet, _, problems := readNetwork(&network.Spec)
	for i := range others {
		other := &others[i]
		if theirs, _, _ := readNetwork(&other.Spec); other.Name != network.Name && other.Spec.VPCName == network.Spec.VPCName && subnet.Overlaps(theirs) {
			problems = append(problems, overlap(subnet, theirs, other.Name))
		}
	}
	return problems
}

func overlap(subnet, theirs netip.Prefix, other string) *field.Error {
	return field.Invalid(subnetPath, subnet.String(), "overlaps "+theirs.String()+" of DPUVirtualNetwork "+other+", in the same VPC")
}

// readNetwork returns a network's subnet, if it has one that can be used, and the addresses that may be leased.
func readNetwork(spec *vpcv1.DPUVirtualNetworkSpec) (netip.Prefix, *netipx.IPSet, field.ErrorList) {
	problems := validateSelector(spec.NodeSelector)
	if len(validation.IsDNS1123Subdomain(spec.VPCName)) > 0 {
		problems = append(problems, field.Invalid(specPath.Child("vpcName"), spec.VPCName, "must be the name of a DPUVPC"))
	}
	ipv4 := spec.IPv4()
	if ipv4 == nil {
		if spec.ExternallyRouted {
			problems = append(problems, field.Required(ipv4Path, "a network that is externallyRouted needs a subnet"))
		}
		return netip.Prefix{}, nil, problems
	}
	subnet, err := netip.ParsePrefix(ipv4.Subnet)
	fault := ""
	switch clash := slices.IndexFunc(reserved, subnet.Overlaps); {
	case err != nil || !subnet.Addr().Is4() || subnet.Bits() > longestPrefix:
		fault = "must be an IPv4 CIDR, a /30 or larger"
	case subnet != subnet.Masked():
		fault = "must begin at its first address, as " + subnet.Masked().String() + " does"
	case clash >= 0:
		fault = "overlaps " + reserved[clash].String() + ", which is reserved"
	}
	if fault != "" {
		return netip.Prefix{}, nil, append(problems, field.Invalid(subnetPath, ipv4.Subnet, fault))
	}

	var leasable netipx.IPSetBuilder
	leasable.AddRange(netipx.IPRangeFrom(routerOf(subnet).Next(), netipx.PrefixLastIP(subnet).Prev()))
	address := func(text string, path *field.Path) (netip.Addr, bool) {
		a, _ := netip.ParseAddr(text) // The subnet does not contain the zero value.
		if !subnet.Contains(a) {
			problems = append(problems, field.Invalid(path, text, "must be an address in "+subnet.String()))
		}
		return a, subnet.Contains(a)
	}
	for i, entry := range ipv4.ExcludeIPs {
		path := ipv4Path.Child("excludeIPs").Index(i)
		if entry.Range == nil {
			if a, ok := address(entry.IP, path.Child("ip")); ok {
				leasable.Remove(a)
			}
			continue
		}
		from, fromOK := address(entry.Range.Start, path.Child("range", "start"))
		to, toOK := address(entry.Range.End, path.Child("range", "end"))
		switch {
		case !fromOK || !toOK:
		case to.Less(from):
			problems = append(problems, field.Invalid(path.Child("range", "end"), entry.Range.End, "comes before the start"))
		default:
			leasable.RemoveRange(netipx.IPRangeFrom(from, to))
		}
	}
	set, _ := leasable.IPSet() // Only valid ranges went in.
	return subnet, set, problems
}

func routerOf(subnet netip.Prefix) netip.Addr { return subnet.Addr().Next() }
