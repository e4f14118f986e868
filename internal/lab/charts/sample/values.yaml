image: registry.invalid/pitcrew/sample:1
# An environment variable of the container, so that changing it replaces the pods.
message: hello
privileged: false

# The manager injects the rest.
serviceDaemonSet: {}
exposedPorts:
  labels: {}
  ports: {}
