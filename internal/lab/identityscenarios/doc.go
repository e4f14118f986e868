// Package identityscenarios tests the agents' SPIFFE identities end to end, in a lab whose API server trusts an issuer of JWT-SVIDs.
package identityscenarios
