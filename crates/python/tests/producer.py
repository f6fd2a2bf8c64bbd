"""A DLPack producer written from the specification, which can say what real ones do not."""

import ctypes as c

import numpy as np

CPU, CUDA, ROCM = 1, 2, 10
READ_ONLY, IS_COPIED = 1, 2

Deleter = c.CFUNCTYPE(None, c.c_void_p)
Lend = c.PYFUNCTYPE(c.c_int, c.py_object, c.POINTER(c.c_void_p))
CurrentStream = c.PYFUNCTYPE(c.c_int, c.c_int32, c.c_int32, c.POINTER(c.c_void_p))

new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(
    ("PyCapsule_New", c.pythonapi)
)
capsule_name = c.PYFUNCTYPE(c.c_char_p, c.py_object)(("PyCapsule_GetName", c.pythonapi))
capsule_pointer = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(
    ("PyCapsule_GetPointer", c.pythonapi)
)


def struct(**fields):
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


RawTensor = struct(
    data=c.c_void_p,
    device=c.c_int32 * 2,
    ndim=c.c_int32,
    code=c.c_uint8,
    bits=c.c_uint8,
    lanes=c.c_uint16,
    shape=c.POINTER(c.c_int64),
    strides=c.POINTER(c.c_int64),
    byte_offset=c.c_uint64,
)
Legacy = struct(tensor=RawTensor, context=c.c_void_p, deleter=Deleter)
Versioned = struct(
    version=c.c_uint32 * 2, context=c.c_void_p, deleter=Deleter, flags=c.c_uint64, tensor=RawTensor
)
Exchange = struct(
    version=c.c_uint32 * 2,
    previous=c.c_void_p,
    allocate=c.c_void_p,
    lend=Lend,
    adopt=c.c_void_p,
    describe=c.c_void_p,
    current_stream=CurrentStream,
)


def numbers(values):
    return (c.c_int64 * len(values))(*values)


class Producer:
    """Lends the memory of a NumPy array. `changes` replace fields of its description."""

    def __init__(self, array, *, device=(CPU, 0), version=(1, 1), flags=0, **changes):
        self.array, self.device, self.version, self.flags = array, device, version, flags
        fields = dict(
            data=array.ctypes.data,
            device=device,
            ndim=array.ndim,
            code="iuf".index(array.dtype.kind),
            bits=8 * array.itemsize,
            lanes=1,
            shape=numbers(array.shape),
            strides=numbers([stride // array.itemsize for stride in array.strides]),
        )
        self.tensor = RawTensor(**fields | changes)
        self.loans, self.streams, self.n_returned = [], [], 0
        self.deleter = Deleter(self.take_back)

    def take_back(self, _):
        self.n_returned += 1

    def lend(self):
        if self.version is None:
            self.loans.append(Legacy(self.tensor, None, self.deleter))
        else:
            self.loans.append(Versioned(self.version, None, self.deleter, self.flags, self.tensor))
        return c.addressof(self.loans[-1])

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, *, stream=None, **newer):
        if self.version is None and newer:
            raise TypeError("unexpected keyword argument")
        self.streams.append(stream)
        name = b"dltensor" if self.version is None else b"dltensor_versioned"
        self.capsule = new_capsule(self.lend(), name, None)
        return self.capsule


@Lend
def lend(producer, result):
    result[0] = producer.lend()
    return 0


@CurrentStream
def current_stream(kind, ordinal, result):
    result[0] = ExchangingProducer.stream
    return 0


OUR_TABLE = Exchange(version=(1, 3), lend=lend, current_stream=current_stream)
NEWER_TABLE = Exchange(version=(2, 0), previous=c.addressof(OUR_TABLE))
TABLE_NAME = b"dlpack_exchange_api"


class ExchangingProducer(Producer):
    """Also has the table of C functions, behind that of a version from the future."""

    __dlpack_c_exchange_api__ = new_capsule(c.addressof(NEWER_TABLE), TABLE_NAME, None)
    stream = None


def on_gpu(array, kind=Producer, ordinal=0):
    """An array that claims to be on a GPU, which is true under the fake driver."""
    return kind(np.asarray(array), device=(CUDA, ordinal))
