package bmc

import (
	"fmt"
	"net"
	"path"
	"slices"
	"strings"

	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

// What every simulated card reports.
const (
	// OPN is the ordering part number.
	OPN = "900-9D3B6-00CV-AA0"
	// BlueField4OPN takes its place on a BlueField-4. It is made up.
	BlueField4OPN = "900-9D4B4-00CV-LAB"
	// PSID identifies the board.
	PSID = "MT_0000000884"
)

func (s *Server) uuid(n int) string {
	b := s.seed[n*16:]
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16])
}

func (s *Server) mac(port int) net.HardwareAddr {
	return net.HardwareAddr{0x02, s.seed[0], s.seed[1], s.seed[2], s.seed[3], byte(port)}
}

// padded returns a FRU field as the firmware does: the old one keeps its full width.
func (s *Server) padded(value string, width int) string {
	return fmt.Sprintf("%-*s", pick(s.legacy(), width, 0), value)
}

func (s *Server) model() string {
	name := s.config.Generation.String()
	if s.legacy() {
		name = strings.Replace(name, "BlueField-", "Bluefield ", 1)
	}
	return name + " SmartNIC Main Card"
}

func (s *Server) mode() string { return pick(s.nicMode, "NicMode", "DpuMode") }

func (s *Server) serviceRoot(*call) object {
	return resource(rootPath, "ServiceRoot", "v1_15_0",
		links(rootPath, "AccountService", "Cables", "CertificateService", "Chassis", "EventService", "Fabrics", "JsonSchemas",
			"Managers", "Registries", "ServiceConditions", "SessionService", "Systems", "TelemetryService", "UpdateService"),
		object{
			"Id": "RootService", "Name": "Simulated BlueField BMC", "UUID": s.uuid(0), "ServiceIdentification": "",
			"Vendor": "Nvidia", "Product": pick(s.config.Generation == redfish.BlueField4, "BlueField-4", "Nvidia-BMCMezz"),
			"RedfishVersion": pick(s.legacy(), "1.9.0", "1.17.0"),
			"Tasks":          link(rootPath + "/TaskService"),
			"Links":          object{"ManagerProvidingService": link(managerPath), "Sessions": link(sessionsPath)},
			// The real BMC takes these queries. This one does not, and says so.
			"ProtocolFeaturesSupported": object{
				"ExcerptQuery": false, "FilterQuery": false, "OnlyMemberQuery": false, "SelectQuery": false,
				"DeepOperations": object{"DeepPATCH": false, "DeepPOST": false},
				"ExpandQuery":    object{"ExpandAll": false, "Levels": false, "Links": false, "NoLinks": false, "MaxLevels": 1},
			},
		})
}

func (s *Server) chassis(*call) object {
	return resource(chassisPath, "Chassis", "v1_22_0",
		links(chassisPath, "Assembly", "Controls", "EnvironmentMetrics", "NetworkAdapters", "PCIeDevices", "PCIeSlots",
			"Power", "PowerSubsystem", "Sensors", "Thermal", "ThermalSubsystem", "TrustedComponents"),
		object{
			"SerialNumber": s.padded(s.config.Serial, 24), "PartNumber": s.padded(pick(s.four != nil, BlueField4OPN, OPN), 21), "Model": s.model(),
			"Manufacturer": "Nvidia", "AssetTag": "N/A", "ChassisType": "Card", "PowerState": "On", "Status": healthy(),
			"Actions": object{"#Chassis.Reset": describedAction(chassisPath+"/Actions/Chassis.Reset", chassisPath+"/ResetActionInfo")},
			"Links": object{
				"ComputerSystems": []object{link(systemPath)}, "ManagedBy": []object{link(managerPath)}, "Contains": []object{},
			},
			"Oem": object{"Nvidia": object{"@odata.type": "#NvidiaChassis.v1_4_0.NvidiaChassis"}},
		})
}

func adapter() object {
	return resource(adapterPath, "NetworkAdapter", "v1_9_0", links(adapterPath, "NetworkDeviceFunctions", "Ports"), object{"Manufacturer": "Nvidia"})
}

func (s *Server) networkFunction(r *call) object {
	port := slices.Index([]string{"eth0f0", "eth1f0"}, path.Base(r.path))
	if port < 0 {
		return nil
	}
	return resource(r.path, "NetworkDeviceFunction", "v1_9_0", object{
		"NetDevFuncType": "Ethernet", "NetDevFuncCapabilities": []string{"Ethernet"},
		"Ethernet": object{"MACAddress": s.mac(port).String(), "MTUSize": 1500},
		"Links":    object{"OffloadSystem": link(systemPath), "PhysicalPortAssignment": link(fmt.Sprintf("%s/Ports/eth%d", adapterPath, port))},
	})
}

func noConsole() object {
	return object{"ServiceEnabled": false, "MaxConcurrentSessions": 0, "ConnectTypesSupported": []string{}}
}

func (s *Server) system(r *call) object {
	running := r.osRunning && !s.armOff
	progress := object{"LastStateTime": timestamp(s.started), "LastState": pick(running, "OSRunning", "None")}
	if !s.legacy() && s.four == nil {
		progress["LastState"], progress["OemLastState"] = "OEM", pick(running, "OsIsRunning", "Reset")
	}
	return resource(systemPath, "ComputerSystem", "v1_22_0",
		settings(systemPath),
		links(systemPath, "Bios", "EthernetInterfaces", "LogServices", "Memory", "Processors", "SecureBoot", "Storage"),
		choice("PowerMode", "Static"),
		object{
			"Description": "The card's Arm cores", "SystemType": "Physical", "Manufacturer": "Nvidia",
			"Model": s.model(), "SerialNumber": s.padded(s.config.Serial, 24),
			"PowerState": pick(s.armOff, "Off", "On"), "PowerRestorePolicy": "AlwaysOn", "BootProgress": progress,
			"Status": object{"State": "Enabled", "Health": "OK", "Conditions": []object{}},
			// A real BMC never fills these three in.
			"LastResetTime": "1970-01-01T00:00:00+00:00", "MemorySummary": object{"TotalSystemMemoryGiB": 0}, "ProcessorSummary": object{"Count": 0},
			"Actions": object{"#ComputerSystem.Reset": describedAction(systemPath+"/Actions/ComputerSystem.Reset", systemPath+"/ResetActionInfo")},
			"Boot": with(links(systemPath, "BootOptions"),
				choice("AutomaticRetryConfig", "Disabled"), choice("BootSourceOverrideEnabled", "Disabled"),
				choice("BootSourceOverrideMode", "UEFI"), choice("BootSourceOverrideTarget", "None"),
				object{
					"BootOrder": []string{"Boot0000"}, "BootOrderPropertySelection": "BootOrder", "BootNext": "", "HttpBootUri": "",
					"AutomaticRetryAttempts": 0, "RemainingAutomaticRetryAttempts": 0, "StopBootOnFault": "Never",
					"TrustedModuleRequiredToBoot": "Disabled", "UefiTargetBootSourceOverride": "None",
				}),
			"GraphicalConsole": noConsole(),
			"SerialConsole": object{
				"MaxConcurrentSessions": 0, "IPMI": object{"ServiceEnabled": false},
				"SSH": object{"ServiceEnabled": false, "Port": 2200, "HotKeySequenceDisplay": ""},
			},
			"HostWatchdogTimer": object{"FunctionEnabled": false, "TimeoutAction": "None", "Status": object{"State": "Disabled"}},
			"Links":             object{"Chassis": []object{link(chassisPath)}, "ManagedBy": []object{link(managerPath)}},
			"Oem":               object{"Nvidia": link(boardPath)},
		})
}

func (s *Server) board(*call) object {
	actions := object{"#Mode.Set": with(action(boardPath+"/Actions/Mode.Set"), object{"Parameters": parameters("Mode", "NicMode", "DpuMode")})}
	if s.legacy() {
		return object{"Actions": actions, "Mode": ""}
	}
	return with(typedLink(boardPath, "#NvidiaComputerSystem.v1_0_0.NvidiaComputerSystem"), object{
		"Mode": s.mode(), "HostRshim": pick(s.hostRshim, "Enabled", "Disabled"),
		"Description": fmt.Sprintf("Simulated %s DPU; 200GbE; %d Arm cores; %dGB on-board DDR; integrated BMC", s.config.Generation, s.config.Cores, s.config.MemoryGiB),
		"BaseMAC":     fmt.Sprintf("%x", []byte(s.mac(0))), "BaseGUID": fmt.Sprintf("%x", s.seed[:8]),
		"Truststore": links(boardPath+"/Truststore", "Certificates"),
		"Connectx":   with(links(boardPath+"/Connectx", "StrapOptions"), object{"ExternalHostPrivilege": link(boardPath + "/Connectx/ExternalHostPrivileges")}),
		"Actions": with(actions, object{
			"#HostRshim.Set":  with(action(boardPath+"/Actions/HostRshim.Set"), object{"Parameters": parameters("HostRshim", "Disabled", "Enabled")}),
			"#SOC.ForceReset": action(boardPath + "/SOC.ForceReset"),
			"#TruststoreCertificates.ResetKeys": with(action(boardPath+"/Actions/TruststoreCertificates.ResetKeys"),
				object{"ResetKeysType@Redfish.AllowableValues": []string{"DeleteAllKeys"}}),
		}),
	})
}

func (s *Server) bios(*call) object {
	const self = systemPath + "/Bios"
	attributes := object{"NicMode": s.mode(), "DateTime": timestamp(s.now()), "UefiPassword": "", "CurrentUefiPassword": ""}
	switches := []string{"EmmcWipe", "ResetEfiVars"}
	if s.legacy() {
		with(attributes, object{"Host Privilege Level": "Unavailable", "Internal CPU Model": "Unavailable", "SPCR UART": "Disabled"})
		switches = append(switches, "Boot Partition Protection", "Disable PCIe", "Disable SPMI", "Disable TMFF",
			"Enable 2nd eMMC", "Enable OP-TEE", "Enable SMMU", "Field Mode")
	} else {
		with(attributes, object{
			"HostPrivilegeLevel": "Privileged", "InternalCPUModel": "Embedded", "SPCR_UART": "Disabled",
			"OsArgs": "", "UefiArgs": "", "CeThreshold": 0, "L3CachePartitionLevel": 0,
		})
		switches = append(switches, "BootPartitionProtection", "DefaultPasswordPolicy", "DisableHEST", "DisableI2c1", "DisablePCIe",
			"DisableSPMI", "DisableTMFF", "Enable2ndeMMC", "EnableDdr5600", "EnableOPTEE", "EnableSMMU", "FieldMode",
			"ForcePxeRetryDisable", "LegacyPasswordEnable", "NvmeWipe")
	}
	for _, name := range switches {
		attributes[name] = false
	}
	return resource(self, "Bios", "v1_2_0", settings(self), object{
		"Id": "BIOS", "Description": "UEFI settings", "Attributes": attributes, "ResetBiosToDefaultsPending": false,
		"Actions": object{
			"#Bios.ChangePassword": action(self + "/Actions/Bios.ChangePassword"), "#Bios.ResetBios": action(self + "/Actions/Bios.ResetBios"),
		},
		"Links": object{"SoftwareImages": linkList(firmwarePath, firmwareIDs[1:]...), "SoftwareImages@odata.count": len(firmwareIDs) - 1},
	})
}

func (s *Server) rshim(*call) object {
	return object{"BmcRShim": object{"BmcRShimEnabled": s.bmcRshim}}
}

func (s *Server) manager(*call) object {
	const actions, oem = managerPath + "/Actions/", managerPath + "/Oem/"
	rawCommand := func(kind string) object {
		name := kind + "OOBRawCommand"
		return object{"#NvidiaManager." + name: describedAction(actions+"Oem/NvidiaManager."+name, oem+"Nvidia/"+name+"ActionInfo")}
	}
	image := link(firmwarePath + "/BMC_Firmware")
	return resource(managerPath, "Manager", "v1_14_0",
		links(managerPath, "DedicatedNetworkPorts", "EthernetInterfaces", "LogServices", "ManagerDiagnosticData", "NetworkProtocol"),
		object{
			"Description": "The card's BMC", "ManagerType": "BMC", "Model": "OpenBmc", "PowerState": "On", "Status": healthy(),
			// Old firmware names an earlier release here than in its inventory.
			"FirmwareVersion": pick(s.legacy(), "BF-23.10-4", s.firmware),
			"DateTime":        timestamp(s.now()), "DateTimeLocalOffset": "+00:00", "LastResetTime": timestamp(s.started),
			"UUID": s.uuid(1), "ServiceEntryPointUUID": s.uuid(0), "ServiceIdentification": "",
			"CommandShell": noConsole(), "GraphicalConsole": noConsole(), "SerialConsole": noConsole(),
			"Actions": object{
				"#Manager.Reset":           describedAction(actions+"Manager.Reset", managerPath+"/ResetActionInfo"),
				"#Manager.ResetToDefaults": with(action(actions+"Manager.ResetToDefaults"), object{"ResetType@Redfish.AllowableValues": []string{"ResetAll"}}),
				"Oem": object{
					"#NvidiaManager.ResetToDefaults": action(actions + "Oem/NvidiaManager.ResetToDefaults"),
					"#eMMC.SecureErase":              describedAction(actions+"Oem/eMMC.SecureErase", oem+"EmmcSecureEraseActionInfo"),
					"Nvidia":                         with(rawCommand("Async"), rawCommand("Sync")),
				},
			},
			"Links": object{
				"ActiveSoftwareImage": image, "SoftwareImages": []object{image}, "SoftwareImages@odata.count": 1,
				"ManagerInChassis": link(chassisPath), "ManagerForChassis": []object{link(chassisPath)}, "ManagerForChassis@odata.count": 1,
				"ManagerForServers": []object{link(systemPath)}, "ManagerForServers@odata.count": 1,
			},
			"Oem": object{
				"Nvidia": with(typedLink(oem+"Nvidia", "#NvidiaManager.v1_4_0.NvidiaManager"), object{
					"FirmwareBuildType": nil, "OTPProvisioned": false, "PersistentStorageSettings": object{"Status": object{"State": "Enabled"}},
				}),
				"OpenBmc": with(typedLink(managerPath+"#/Oem/OpenBmc", "#OpenBMCManager.OpenBmc"), links(managerPath+"/Truststore", "Certificates")),
			},
		})
}
