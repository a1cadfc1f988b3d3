package prox

//go:generate go tool proxgen -from templates -out kernels Builtin
//go:generate go tool proxgen -from templates -out internal/loops Catalogue
//go:generate go generate ./examples/garrote/formula
//go:generate go generate ./internal/scan/formulas
//go:generate go generate ./regress/internal/formulas
