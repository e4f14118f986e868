package fields

var gpuKinds = []kind{
	{name: "DeviceConfig", acts: under("spec", "selector", "driver", "devicePlugin", "metricsExporter", "testRunner", "configManager", "commonConfig")},
}
