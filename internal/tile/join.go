package tile

import "unsafe"

// Join lays count matrices side by side in dst, whose rows are dstStride apart or, if back is set, copies
// them from there to x. Each has so many rows and columns. Its rows are stride apart in x, and the next
// matrix follows its last row. The caller keeps the call short.
func Join[F Float](dst []F, dstStride int, x []F, stride, rows, columns, count int, back bool) {
	_, _ = dst[(rows-1)*dstStride+count*columns-1], x[(count*rows-1)*stride+columns-1]
	if width, size := Width[F](), sizeOf[F](); width > 1 && columns*size >= piece {
		r := joinVectors
		if 2*columns < width {
			r = joinPieces
		}
		if back {
			r += partVectors - joinVectors
		}
		r.run(unsafe.Pointer(&dst[0]), unsafe.Pointer(&x[0]), columns*size, dstStride*size, stride*size, rows, count, nil, nil)
		return
	}
	for i := range rows {
		if row := dst[i*dstStride:]; back {
			copyEach(x[i*stride:], rows*stride, 1, row, columns, 1, count, columns)
		} else {
			copyEach(row, columns, 1, x[i*stride:], rows*stride, 1, count, columns)
		}
	}
}

// Convert copies the start of x to dst, whose numbers have the other width, and returns how many
// it has done. That is all but less than a tile, or none in portable Go. The caller keeps the call short.
func Convert[To, From Float](dst []To, x []From) int {
	width := Width[To]()
	if width == 1 || len(dst) < width {
		return 0
	}
	move(choose[To, From](-1, -1, loadWide, loadNarrow), &Tiles[To]{dst, width, 0, width}, x[:len(dst)], 0, 1, over(len(dst), width))
	return len(dst) &^ (width - 1)
}
