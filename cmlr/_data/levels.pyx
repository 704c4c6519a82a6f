"""A frame's column as the codes of its levels.

Text in Arrow's format is looked up where it lies, since making a Python string of each value would
take several times as long as scoring it. The layouts are those of Arrow's C data interface.
"""
cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t

from .._runtime.kernels cimport MISSING_CODE, size
from .records cimport Lookup, cmlr_lookup_find

cdef size BETWEEN_SIGNALS = 1 << 16  # values
cdef int32_t LONGEST_INLINE = 12  # bytes of a text that its view holds itself


cdef struct ArrowSchema:
    const char *format
    const char *name
    const char *metadata
    int64_t flags, n_children
    ArrowSchema **children
    ArrowSchema *dictionary
    void (*release)(ArrowSchema *) noexcept
    void *private_data


cdef struct ArrowArray:
    int64_t length, null_count, offset, n_buffers, n_children
    const void **buffers
    ArrowArray **children
    ArrowArray *dictionary
    void (*release)(ArrowArray *) noexcept
    void *private_data


cdef struct ArrowArrayStream:
    int (*get_schema)(ArrowArrayStream *, ArrowSchema *) noexcept
    int (*get_next)(ArrowArrayStream *, ArrowArray *) noexcept


def write_codes(Lookup lookup, size column, frame, name, bint ignores_unseen, int32_t[:] out):
    cdef Coder coder = Coder.__new__(Coder)
    coder.lookup, coder.column, coder.ignores_unseen = lookup, column, ignores_unseen
    coder.out, coder.others = out, {}
    stream = frame.arrow_stream(name)
    if stream is None or not coder.read(
        <ArrowArrayStream *>PyCapsule_GetPointer(stream, b"arrow_array_stream")
    ):
        for value in <list>frame.values(name):
            coder.append(coder.code_of(value))


@cython.final
cdef class Coder:
    cdef Lookup lookup
    cdef size column, count
    cdef bint ignores_unseen
    cdef int32_t[:] out
    cdef dict others  # the codes of values that are not the very text of a level

    cdef int append(self, int32_t code) except -1:
        if self.count == self.out.shape[0]:
            raise ValueError("The columns of X differ in length.")
        self.out[self.count] = code
        self.count += 1
        return 0 if self.count % BETWEEN_SIGNALS else PyErr_CheckSignals()

    cdef int32_t code_of(self, value) except? -1:
        cdef int32_t code = self.lookup.find(self.column, value) if type(value) is str else -1
        if code >= 0:
            return code
        if value is None or (type(value) is float and value != value):
            return MISSING_CODE
        key = type(value), value if type(value).__hash__ else id(value)
        if (found := self.others.get(key)) is None:
            found = self.others[key] = self.lookup.code(self.column, value, self.ignores_unseen)
        return found

    cdef bint read(self, ArrowArrayStream *stream) except -1:
        """Return whether it is text, or a dictionary of texts. Otherwise nothing is read."""
        cdef ArrowSchema schema
        cdef ArrowArray chunk
        if stream.get_schema(stream, &schema):
            return False
        cdef const char *format = schema.dictionary.format if schema.dictionary else schema.format
        cdef bint is_text = <bytes>format in (b"u", b"U", b"vu")
        cdef char layout = format[0], index_type = schema.format[0]
        schema.release(&schema)
        while is_text:
            if stream.get_next(stream, &chunk):
                raise ValueError("A column of X could not be read.")
            if not chunk.release:
                break
            try:
                self.read_chunk(&chunk, layout, index_type)
            finally:
                chunk.release(&chunk)
        return is_text

    cdef int read_chunk(self, ArrowArray *chunk, char layout, char index_type) except -1:
        cdef const ArrowArray *texts = chunk.dictionary if chunk.dictionary else chunk
        cdef const char *text
        cdef size i, at, length
        cdef int32_t code
        for i in range(chunk.offset, chunk.offset + chunk.length):
            at, code = i, MISSING_CODE
            if is_valid(chunk, i) and chunk.dictionary:
                at = index_at(chunk.buffers[1], index_type, i)
                if not 0 <= at < texts.length:
                    raise ValueError("A column of X has an index outside its dictionary.")
                at += texts.offset
            if is_valid(chunk, i) and is_valid(texts, at):
                text = text_at(texts, layout, at, &length)
                code = cmlr_lookup_find(&self.lookup.table, self.column, text, length)
                if code < 0:
                    code = self.code_of(text[:length].decode())
            self.append(code)
        return 0


cdef inline bint is_valid(const ArrowArray *array, size at) noexcept:
    cdef const uint8_t *bits = <const uint8_t *>array.buffers[0]
    return not (array.null_count and bits) or bits[at >> 3] >> (at & 7) & 1


cdef inline size index_at(const void *indices, char kind, size at) noexcept:
    if kind == b"c" or kind == b"C":
        return (<const int8_t *>indices)[at] if kind == b"c" else (<const uint8_t *>indices)[at]
    if kind == b"s" or kind == b"S":
        return (<const int16_t *>indices)[at] if kind == b"s" else (<const uint16_t *>indices)[at]
    if kind == b"i" or kind == b"I":
        return <size>(<const uint32_t *>indices)[at]
    return (<const int64_t *>indices)[at]


cdef inline const char *text_at(
    const ArrowArray *texts, char layout, size at, size *length_out
) noexcept:
    cdef const int32_t *view
    cdef size start
    if layout == b"v":  # its length, and then the text, or a prefix, a buffer and a place in that
        view = <const int32_t *>texts.buffers[1] + 4 * at
        length_out[0] = view[0]
        if view[0] <= LONGEST_INLINE:
            return <const char *>(view + 1)
        return <const char *>texts.buffers[2 + view[2]] + view[3]
    cdef char kind = b"i" if layout == b"u" else b"l"
    start = index_at(texts.buffers[1], kind, at)
    length_out[0] = index_at(texts.buffers[1], kind, at + 1) - start
    if not length_out[0]:  # the buffer may then be NULL
        return b""
    return <const char *>texts.buffers[2] + start
