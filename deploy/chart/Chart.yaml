apiVersion: v2
name: pitcrew
description: One control plane for DPUs, NICs, GPUs and hosts, which stops each host once
type: application
# A release sets both.
version: 0.0.0-dev
appVersion: v0.0.0-dev
# ValidatingAdmissionPolicies hold agents to their own objects.
kubeVersion: ">=1.30.0-0"
home: https://github.com/pitcrew/pitcrew
