version: "2"
linters:
  default: standard
  enable:
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    gocritic:
      # x != x is the test for NaN that works on every element type.
      disabled-checks: [dupSubExpr]
  exclusions:
    rules:
      # The registry fixes the signature of a builder, even of one that cannot fail.
      - path: ^(penalty|set)/
        linters: [unparam]
        text: is always nil
      # Formulas read best with the operations unqualified.
      - path: ^internal/formulas/
        text: dot imports
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
