# What make compat holds our own CRDs to. docs/compat.md describes the format.
# Excuse a deliberate change with an allowList entry, and drop it after the release.
validations:
  - name: description # Wording breaks no object and no client.
    enforcement: None
  - name: enum # Phases and reasons grow.
    enforcement: Error
    configuration:
      additionPolicy: Allow
  - name: pattern
    enforcement: Error
    configuration:
      removalPolicy: Allow
