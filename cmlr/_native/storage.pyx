"""Feature storage, read as cache-sized tiles that are standardised on the way."""
import os

cimport cython
from libc.stdint cimport uintptr_t
from libc.stdlib cimport free, malloc

from .kernels cimport cmlr_fit_target, cmlr_select_target, cmlr_strided, cmlr_supported_target

cdef enum:
    ALIGNMENT = 64
    TILE_BYTES = 96 * 1024  # features and scores of a tile stay in the level 2 cache
    PATCH_ROWS = 24  # a multiple of every product patch's height


def supported_targets():
    """The instruction sets that this processor runs, widest first."""
    names = []
    while cmlr_supported_target(len(names)):
        names.append(cmlr_supported_target(len(names)).name.decode())
    return names


cdef Target *target_for(size n_classes, bint is_float32) except NULL:
    cdef Target *target = cmlr_select_target()
    if not target:
        raise ValueError(
            f"CMLR_ISA is {os.environ.get('CMLR_ISA')!r}, "
            f"but this processor runs {supported_targets()}."
        )
    return cmlr_fit_target(target, n_classes, is_float32)


@cython.final
cdef class Buffer:
    """Uninitialised bytes, aligned for any vector."""

    def __cinit__(self, size n_bytes):
        self.block = malloc(n_bytes + 2 * ALIGNMENT)
        if not self.block:
            raise MemoryError(f"Could not allocate {n_bytes:,} bytes.")
        self.data = <char *>self.block + -<uintptr_t>self.block % ALIGNMENT

    def __dealloc__(self):
        free(self.block)


cdef class Storage:
    """A matrix, held in place. `parts` are the arguments that made it."""

    cdef Tile read(self, Reader reader, size start, size count) noexcept nogil:
        """Between one and `count` rows, from the reader's row `start`."""

    def count_stored(self, rows):
        """At least the number of values that these rows store."""
        return len(rows) * self.longest_row

    def __sizeof__(self):
        """Dask decides by this whether to move rows."""
        return sum([getattr(part, "nbytes", 0) for part in self.parts])

    def __reduce__(self):
        return type(self), self.parts


cdef class Dense(Storage):
    """A float32 or float64 array with any strides."""

    cdef cmlr_strided matrix

    def __init__(self, array):
        self.parts = (array,)
        self.n_rows, self.n_columns = array.shape
        self.n_stored = array.size
        self.longest_row = self.n_columns
        self.is_float32 = array.itemsize == 4
        self.matrix.data = <const char *><uintptr_t>array.__array_interface__["data"][0]
        self.matrix.is_float32 = self.is_float32
        self.matrix.n_columns = self.n_columns
        self.matrix.row_step, self.matrix.column_step = array.strides

    cdef Tile read(self, Reader reader, size start, size count) noexcept nogil:
        cdef cmlr_strided x = self.matrix
        cdef size item = 4 if reader.is_float32 else 8
        cdef Tile tile = Tile(
            cmlr_pattern(count, NULL, NULL), x.n_columns, count * x.n_columns, reader.values
        )
        x.n_rows = count
        if reader.rows:
            x.rows = reader.rows + start
        else:
            x.data += (reader.first_row + start) * x.row_step
        if (
            not reader.rows and not reader.shift and reader.is_float32 == x.is_float32
            and x.column_step == item and x.row_step == item * x.n_columns
            and <uintptr_t>x.data % item == 0
        ):
            tile.values = x.data
        elif reader.is_float32:
            reader.target.f32.standardise(x, reader.shift, reader.scale, reader.values)
        else:
            reader.target.f64.standardise(x, reader.shift, reader.scale, reader.values)
        return tile


cdef class Sparse(Storage):
    """Valid CSR arrays whose columns rise within each row. Only stored values are shifted."""

    cdef const float[::1] narrow
    cdef const double[::1] wide
    cdef const int32_t[::1] indices
    cdef const int64_t[::1] indptr

    def __init__(self, values, indices, indptr, size n_columns):
        self.parts = values, indices, indptr, n_columns
        self.is_sparse = True
        self.is_float32 = values.itemsize == 4
        if self.is_float32:
            self.narrow = values
        else:
            self.wide = values
        self.indices, self.indptr = indices, indptr
        self.n_rows, self.n_columns = len(indptr) - 1, n_columns
        self.n_stored = self.indptr[self.n_rows]
        cdef size i
        for i in range(self.n_rows):
            self.longest_row = max(self.longest_row, self.indptr[i + 1] - self.indptr[i])

    def count_stored(self, rows):
        indptr = self.parts[2]
        if isinstance(rows, range):
            return indptr[rows.stop] - indptr[rows.start]
        return (indptr[rows + 1] - indptr[rows]).sum()

    cdef Tile read(self, Reader reader, size start, size count) noexcept nogil:
        cdef Tile tile = reader.start_sparse()
        cdef size i, row, s
        if not reader.rows and not reader.shift and reader.is_float32 == self.is_float32:
            row = reader.first_row + start
            while self.indptr[row + count] - self.indptr[row] > reader.capacity:
                count //= 2
            s = self.indptr[row]
            tile.pattern = cmlr_pattern(count, &self.indptr[row], &self.indices[s])
            tile.n_values = self.indptr[row + count] - s
            tile.values = <const void *>&self.narrow[s] if self.is_float32 else &self.wide[s]
            return tile
        for i in range(start, start + count):
            row = stored_row(reader, i)
            if tile.n_values + self.indptr[row + 1] - self.indptr[row] > reader.capacity:
                break
            for s in range(self.indptr[row], self.indptr[row + 1]):
                append(reader, &tile, self.indices[s],
                       self.narrow[s] if self.is_float32 else self.wide[s])
            end_row(reader, &tile)
        return tile


cdef class Coded(Storage):
    """Numbers and category codes, read as if each level had a column of its own.

    `n_levels` has an entry per column, zero for numbers. A negative code stands for no level.
    """

    cdef const double[:, :] numbers
    cdef const int32_t[:, :] codes
    cdef const int32_t[::1] n_levels

    def __init__(self, numbers, codes, n_levels):
        self.parts = numbers, codes, n_levels
        self.numbers, self.codes, self.n_levels = numbers.astype("f8", copy=False), codes, n_levels
        self.is_sparse = True
        self.n_rows, self.n_columns = len(codes), n_levels.clip(1).sum()
        self.longest_row = len(n_levels)
        self.n_stored = self.n_rows * self.longest_row

    cdef Tile read(self, Reader reader, size start, size count) noexcept nogil:
        cdef Tile tile = reader.start_sparse()
        cdef size i, j, row, n_coded
        cdef int32_t column, code
        for i in range(start, start + count):
            row, n_coded, column = stored_row(reader, i), 0, 0
            for j in range(self.longest_row):
                if not self.n_levels[j]:
                    append(reader, &tile, column, self.numbers[row, j - n_coded])
                    column += 1
                    continue
                code = self.codes[row, n_coded]
                if code >= 0:
                    append(reader, &tile, column + code, 1)
                column += self.n_levels[j]
                n_coded += 1
            end_row(reader, &tile)
        return tile


cdef inline void append(Reader reader, Tile *tile, int32_t column, double value) noexcept nogil:
    if reader.shift:
        value = (value - reader.shift[column]) * reader.scale[column]
    if reader.is_float32:
        (<float *>reader.values)[tile.n_values] = <float>value
    else:
        (<double *>reader.values)[tile.n_values] = value
    reader.indices[tile.n_values] = column
    tile.n_values += 1


cdef inline void end_row(Reader reader, Tile *tile) noexcept nogil:
    tile.pattern.n_rows += 1
    reader.indptr[tile.pattern.n_rows] = tile.n_values


@cython.final
cdef class Reader:
    """One thread's pass over a design, with room for a tile that has `width` scores a row."""

    def __init__(self, design, bint is_float32, size width=0, size least_height=PATCH_ROWS):
        cdef const int64_t[::1] rows
        cdef const double[::1] shift, scale
        cdef size item = 4 if is_float32 else 8
        self.storage = design.storage
        self.owned = [design]
        self.target = target_for(ALIGNMENT, is_float32)
        self.is_float32 = is_float32
        self.n_rows = len(design.rows)
        if isinstance(design.rows, range):
            self.first_row = design.rows.start
        else:
            rows = design.rows
            self.rows = &rows[0]
        if design.shift is not None:
            shift, scale = design.shift, design.scale
            self.shift, self.scale = &shift[0], &scale[0]

        cdef size row_length = self.storage.n_stored // max(self.storage.n_rows, 1) + 1
        self.height = TILE_BYTES // (item * (row_length + 4 * width)) // PATCH_ROWS * PATCH_ROWS
        self.height = max(1, min(max(self.height, least_height), self.n_rows))
        self.capacity = max(self.height * row_length, self.storage.longest_row)
        self.values = self.allocate(self.capacity, item)
        if self.storage.is_sparse:
            self.indices = <int32_t *>self.allocate(self.capacity, sizeof(int32_t))
            self.indptr = <int64_t *>self.allocate(self.height + 1, sizeof(int64_t))

    cdef void *allocate(self, size count, size item) except NULL:
        """Scratch memory that lives as long as the reader, with a spare vector at its end."""
        cdef Buffer buffer = Buffer(count * item)
        self.owned.append(buffer)
        return buffer.data

    cdef Tile read(self, size start) noexcept nogil:
        return self.storage.read(self, start, min(self.height, self.n_rows - start))

    cdef Tile start_sparse(self) noexcept nogil:
        self.indptr[0] = 0
        return Tile(
            cmlr_pattern(0, self.indptr, self.indices), self.storage.n_columns, 0, self.values
        )
