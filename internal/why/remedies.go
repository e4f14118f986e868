package why

import (
	"strings"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/fleet"
)

const nothingToDo = "Nothing: it goes on by itself."

var notSeen = wait("Nothing, if this passes within seconds. If it lasts, the manager is stuck, or this family of APIs is switched off.", "pitcrew doctor")

// remedyFor advises by an object's reason, which each kind's page in the manual lists.
func remedyFor(s Step, failed bool) remedy {
	describe, edit := kubectl("describe", s.Ref), kubectl("edit", s.Ref)
	if s.Kind == fleet.KindDPUNode && strings.Contains(s.Message, "agent in pod ") {
		return wait("Nothing, if the agent has only just started. Otherwise read its pod's events and log.", agentLog(s.Namespace, s.Name))
	}
	switch s.Reason {
	case fleet.ReasonNotSeen:
		return notSeen
	case fleet.ReasonDeleting:
		if strings.Contains(s.Message, ": ") {
			return wait("Deletion ends once what the message names is gone.", describe)
		}
		return wait(nothingToDo)

	case "DownloadRefused":
		return act("Put the file at that URL, which is tried again every 30 s. A URL cannot be edited: for another, create a new " + s.Kind + " and name that instead.")
	case "BadChecksum", "InvalidImage", "TooLarge", "InvalidURL", "ContentChanged":
		return act("This file will not do. Create a new " + s.Kind + " with the URL of a sound one, and name that instead.")
	case "ConnectionFailed", "ServerError":
		return act("Check the server, and the manager's way to it: DNS, proxy and certificates. The download resumes by itself.")
	case "StorageFailed":
		return act("Make room on the manager's volume, or delete images that are no longer used. The download resumes by itself.")

	case "BMCPasswordWrong", "BMCLoginsPaused":
		return act("Put the BMC's real password in the Secret. Until it changes, logins are held back, so that the account is not locked.", secretEdit(s.Message)...)
	case "BMCSecretMissing", "BMCPasswordRejected":
		return act(`Create or mend the Secret. Its key "password" must hold a password that the BMC's policy accepts.`, secretEdit(s.Message)...)
	case "BMCUnreachable", "BMCError":
		return act("Check the BMC's power, its address and the manager's route to it, and restart it if it answers with errors. It is tried again by itself.")
	case "BMCAddressMissing", "NotBlueField", "SerialNumberMismatch":
		return act("Give the DPUDevice its BMC's address in spec.bmcIp. If the card was replaced, delete the DPUDevice.", describe)
	case "BMCFirmwareTooOld", "BMCFirmwareUnknown":
		return act("Upgrade the BMC's firmware, or start the manager with --bmc-firmware so that it does.")

	case "AgentFailed":
		return act("The DPU's agent has stopped trying, and the host is parked. If a setting does not take, compare the wanted and actual values: " +
			"give the set a DPUFlavor that this card's firmware accepts, or mend the card and try again.")
	case "AgentStepFailing":
		return act("The agent repeats the step. If the DPUFlavor is at fault, give the set a mended one; otherwise read the agent's journal on the DPU.")
	case "HostNetworkFailing":
		return act("The host's agent repeats the step. Mend what the message names on the host.")
	case "Timeout":
		return act("Mend what the message names. The step is still being tried, and a retry flashes the card afresh.")
	case "NoDPUCluster":
		return act("Create a DPUCluster that matches the DPU's selector, or raise maxNodes of one.", "kubectl get dpuclusters --all-namespaces")
	case "ConfigIncomplete", "ManagerNotPrepared", "DPUNodeNotFound", "DPUDeviceNotFound", "DPUDeviceNotAttached":
		return act("Supply what the message names. No host has been drained for this DPU.")
	}
	if r, ok := preflightRemedy(s.Message); ok && (s.Kind == fleet.KindDPU || s.Kind == fleet.KindSet) {
		return r
	}
	switch {
	case s.Kind == fleet.KindDPUCluster:
		return act("Check the cluster's API server, and the kubeconfig in its Secret.", describe)
	case s.Kind == fleet.KindConfig || s.Kind == fleet.KindDiscovery || s.Kind == fleet.KindDPUNode:
		return act("Mend what the message names.", edit)
	case failed:
		return act("Mend what the message names.", describe)
	case strings.Contains(s.Message, "does not exist"):
		return act("Create what the message names, or name another.", edit)
	}
	return wait("Nothing, unless it lasts.", describe)
}

// preflightRemedy advises on a check before the drain. It goes by the message, since a change has no reason.
func preflightRemedy(message string) (remedy, bool) {
	flavor := strings.Contains(message, "DPUFlavor ")
	switch {
	case (flavor || strings.Contains(message, "BFB ")) && strings.HasSuffix(message, "does not exist"):
		return act("Create it, or name another in the DPUSet. No host is drained until then."), true
	case flavor && strings.Contains(message, "card"):
		return act("This card cannot run with that flavor, so its host was not drained. Make a DPUFlavor that asks for less, " +
			"and name it in the DPUSet, or in a DPUSet of their own for cards like this one."), true
	case flavor:
		return act("Make a DPUFlavor without this fault, and name it in the DPUSet. No host is drained until then."), true
	}
	return remedy{}, false
}

func agentLog(namespace, host string) string {
	return kubectl("logs", Ref{Kind: kindPod, Namespace: namespace, Name: provisioningv1.HostAgentPodName(host)})
}

func secretEdit(message string) []string {
	for _, match := range mention.FindAllStringSubmatch(message, -1) {
		switch {
		case match[1] != "Secret" || match[2] == "":
		case strings.Contains(message, "does not exist"):
			return []string{command("kubectl", "-n", match[2], "create", "secret", "generic", match[3], "--from-file=password=password.txt")}
		default:
			return []string{kubectl("edit", Ref{Kind: "Secret", Namespace: match[2], Name: match[3]})}
		}
	}
	return nil
}
