package prox

//go:generate go run ./gen/internal/tilegen internal/tile internal/matrix
//go:generate go tool proxgen -from templates -out kernels Builtin
//go:generate go tool proxgen -from internal/formulas -out internal/loops All
//go:generate go generate ./examples/garrote/formula
