"""Where a Python array's values lie, without the cost of a memoryview."""
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer


cdef inline const char *address_of(array) except? NULL:
    """Of its first value, which stays there for as long as the array lives."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    cdef const char *data = <const char *>view.buf
    PyBuffer_Release(&view)
    return data
