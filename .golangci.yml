version: "2"
linters:
  default: standard
  enable:
    - errorlint
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usetesting
  settings:
    errcheck:
      exclude-functions:
        - os.RemoveAll
formatters:
  enable:
    - gofmt
    - golines
  settings:
    golines:
      max-len: 140
      reformat-tags: false
      chain-split-dots: false
