version: v2
lint:
  use:
    - STANDARD
breaking:
  # FILE covers field names, which JSON clients depend on.
  use:
    - FILE
