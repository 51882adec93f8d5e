version: "2"
run:
  build-tags: [integration]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, intrange, misspell, modernize, nilerr, nolintlint, revive, unconvert, unparam, usetesting]
  settings:
    errcheck:
      # A bufio.Writer keeps its first error and returns it from Flush.
      exclude-functions: ["(*bufio.Writer).Write", "(*bufio.Writer).WriteByte", "(*bufio.Writer).WriteString"]
    # Imports point one way. Each rule lists what a part may import of internal/, lowest part first; $ leaves out subpackages.
    depguard:
      rules:
        pkg:
          files: ["**/pkg/**", "!$test"]
          deny: &internal [{pkg: github.com/carbonload/carbonload/internal, desc: "see Packages in docs/architecture.md"}]
        leaves:
          files: ["**/internal/failure/**", "**/internal/memory/**", "**/internal/pipeline/**", "**/internal/timeouts/**", "**/internal/upsert/**", "**/internal/value/**", "**/internal/console/spell/**", "!$test", "!**/*test/**"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/carbonload/carbonload/internal/failure
            - github.com/carbonload/carbonload/internal/value
        storage:
          files: ["**/internal/storage/**", "!$test", "!**/*test/**"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/carbonload/carbonload/internal/failure
            - github.com/carbonload/carbonload/internal/pipeline
            - github.com/carbonload/carbonload/internal/storage
        parquetread:
          files: ["**/internal/parquetread/**", "!$test", "!**/*test/**"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/carbonload/carbonload/internal/failure
            - github.com/carbonload/carbonload/internal/value
        carbon:
          files: ["**/internal/carbon/**", "!**/internal/carbon/export/**", "!$test", "!**/*test/**"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/carbonload/carbonload/internal/carbon/format
            - github.com/carbonload/carbonload/internal/expr/decimal
            - github.com/carbonload/carbonload/internal/failure
            - github.com/carbonload/carbonload/internal/pipeline
            - github.com/carbonload/carbonload/internal/storage$
            - github.com/carbonload/carbonload/internal/value
        export:
          files: ["**/internal/carbon/export/**", "!$test"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/carbonload/carbonload/internal/carbon
            - github.com/carbonload/carbonload/internal/failure
            - github.com/carbonload/carbonload/internal/pipeline
            - github.com/carbonload/carbonload/internal/storage$
            - github.com/carbonload/carbonload/internal/table
        source:
          files: ["**/internal/source/**", "!$test", "!**/*test/**"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/carbonload/carbonload/internal/carbon/fit
            - github.com/carbonload/carbonload/internal/carbon/folder
            - github.com/carbonload/carbonload/internal/carbon/format
            - github.com/carbonload/carbonload/internal/carbon/reader
            - github.com/carbonload/carbonload/internal/expr$
            - github.com/carbonload/carbonload/internal/failure
            - github.com/carbonload/carbonload/internal/parquetread
            - github.com/carbonload/carbonload/internal/pipeline
            - github.com/carbonload/carbonload/internal/source
            - github.com/carbonload/carbonload/internal/storage
            - github.com/carbonload/carbonload/internal/value
        table:
          files: ["**/internal/table/**", "!$test", "!**/*test/**"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/carbonload/carbonload/internal/failure
            - github.com/carbonload/carbonload/internal/pipeline
            - github.com/carbonload/carbonload/internal/storage
            - github.com/carbonload/carbonload/internal/table
            - github.com/carbonload/carbonload/internal/value
        shuffle:
          files: ["**/internal/shuffle/**", "!$test", "!**/*test/**"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/carbonload/carbonload/internal/memory
            - github.com/carbonload/carbonload/internal/pipeline
            - github.com/carbonload/carbonload/internal/shuffle
            - github.com/carbonload/carbonload/internal/storage
        task:
          files: ["**/internal/task/**", "!$test", "!**/*test/**"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/carbonload/carbonload/internal/failure
            - github.com/carbonload/carbonload/internal/shuffle
            - github.com/carbonload/carbonload/internal/source$
            - github.com/carbonload/carbonload/internal/storage$
            - github.com/carbonload/carbonload/internal/table$
            - github.com/carbonload/carbonload/internal/upsert
        exec:
          files: ["**/internal/exec/**", "!$test", "!**/*test/**"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/carbonload/carbonload/internal/carbon/export
            - github.com/carbonload/carbonload/internal/carbon/writer
            - github.com/carbonload/carbonload/internal/failure
            - github.com/carbonload/carbonload/internal/memory
            - github.com/carbonload/carbonload/internal/pipeline
            - github.com/carbonload/carbonload/internal/shuffle
            - github.com/carbonload/carbonload/internal/source
            - github.com/carbonload/carbonload/internal/storage$
            - github.com/carbonload/carbonload/internal/table
            - github.com/carbonload/carbonload/internal/task
            - github.com/carbonload/carbonload/internal/upsert
        transport:
          files: ["**/internal/transport/**", "!$test", "!**/*test/**"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/carbonload/carbonload/internal/failure
            - github.com/carbonload/carbonload/internal/task
            - github.com/carbonload/carbonload/internal/timeouts
            - github.com/carbonload/carbonload/internal/transport
        scheduler:
          files: ["**/internal/scheduler/**", "!$test", "!**/*test/**"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/carbonload/carbonload/internal/failure
            - github.com/carbonload/carbonload/internal/pipeline
            - github.com/carbonload/carbonload/internal/storage$
            - github.com/carbonload/carbonload/internal/task
            - github.com/carbonload/carbonload/internal/timeouts
            - github.com/carbonload/carbonload/internal/transport$
        worker:
          files: ["**/internal/worker/**", "!$test", "!**/*test/**"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/carbonload/carbonload/internal/exec
            - github.com/carbonload/carbonload/internal/failure
            - github.com/carbonload/carbonload/internal/memory
            - github.com/carbonload/carbonload/internal/shuffle
            - github.com/carbonload/carbonload/internal/storage$
            - github.com/carbonload/carbonload/internal/task
            - github.com/carbonload/carbonload/internal/timeouts
            - github.com/carbonload/carbonload/internal/transport$
        coordinator:
          files: ["**/internal/coordinator/**", "!$test", "!**/*test/**"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/carbonload/carbonload/internal/carbon/export
            - github.com/carbonload/carbonload/internal/expr$
            - github.com/carbonload/carbonload/internal/failure
            - github.com/carbonload/carbonload/internal/pipeline
            - github.com/carbonload/carbonload/internal/scheduler
            - github.com/carbonload/carbonload/internal/shuffle
            - github.com/carbonload/carbonload/internal/source
            - github.com/carbonload/carbonload/internal/storage$
            - github.com/carbonload/carbonload/internal/table
            - github.com/carbonload/carbonload/internal/task
            - github.com/carbonload/carbonload/internal/upsert
            - github.com/carbonload/carbonload/internal/value
        catalog-and-query:
          files: ["**/internal/catalog/**", "**/internal/query/**", "!$test", "!**/*test/**"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/carbonload/carbonload/internal/expr$
            - github.com/carbonload/carbonload/internal/failure
            - github.com/carbonload/carbonload/internal/parquetread
            - github.com/carbonload/carbonload/internal/pipeline
            - github.com/carbonload/carbonload/internal/source
            - github.com/carbonload/carbonload/internal/storage$
            - github.com/carbonload/carbonload/internal/table
            - github.com/carbonload/carbonload/internal/value
        statement:
          files: ["**/internal/statement/**", "!$test", "!**/*test/**"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/carbonload/carbonload/internal/carbon
            - github.com/carbonload/carbonload/internal/catalog
            - github.com/carbonload/carbonload/internal/console/spell
            - github.com/carbonload/carbonload/internal/coordinator
            - github.com/carbonload/carbonload/internal/expr$
            - github.com/carbonload/carbonload/internal/failure
            - github.com/carbonload/carbonload/internal/query
            - github.com/carbonload/carbonload/internal/source
            - github.com/carbonload/carbonload/internal/storage$
            - github.com/carbonload/carbonload/internal/table
            - github.com/carbonload/carbonload/internal/value
        client:
          files: ["**/internal/client/**", "!$test", "!**/*test/**"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/carbonload/carbonload/internal/coordinator
            - github.com/carbonload/carbonload/internal/failure
            - github.com/carbonload/carbonload/internal/scheduler
            - github.com/carbonload/carbonload/internal/storage$
            - github.com/carbonload/carbonload/internal/table
            - github.com/carbonload/carbonload/internal/timeouts
            - github.com/carbonload/carbonload/internal/transport
            - github.com/carbonload/carbonload/internal/worker
        cli:
          files: ["**/internal/cli/**", "!$test", "!**/*test/**"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/carbonload/carbonload/internal/console/spell
            - github.com/carbonload/carbonload/internal/failure
            - github.com/carbonload/carbonload/internal/memory
            - github.com/carbonload/carbonload/internal/transport
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
