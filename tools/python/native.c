// pdata._native: libpdata's tables as Python objects. It uses only the public header, and only
// Python's stable ABI, so one build serves every Python from 3.10 on.
//
// The library runs without the GIL. Its callbacks take the GIL back, and leave any exception on the
// thread, where the caller finds it once the library has returned.
#define Py_LIMITED_API 0x030a0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "format/public/pdata.h"

#define STREAM_CAPSULE "arrow_array_stream"

struct table {
	PyObject base;
	struct pdata_table *table;
	PyObject *arguments; // The query points into them.
	PyObject *listener;  // One of them. It makes the errors and hears the warnings.
};

// Stands between a consumer and the library's stream, and keeps the table alive.
struct guarded_stream {
	struct ArrowArrayStream inner;
	struct table *table;
	PyObject *message; // Bytes that tell of an exception in a callback, or NULL.
};

static bool should_stop(void *context)
{
	PyGILState_STATE state = PyGILState_Ensure();
	bool has_raised = PyErr_Occurred() || PyErr_CheckSignals() < 0;
	PyGILState_Release(state);
	return has_raised;
}

static void warn(void *context, enum pdata_warning kind, const char *message)
{
	const struct table *table = context;
	PyGILState_STATE state = PyGILState_Ensure();
	if (!PyErr_Occurred())
		Py_XDECREF(PyObject_CallMethod(table->listener, "warn", "iy", (int)kind, message));
	PyGILState_Release(state);
}

// True if there is an exception to pass on.
static bool raise_error(const struct table *table, struct pdata_error *error)
{
	if (error && !PyErr_Occurred())
		Py_XDECREF(PyObject_CallMethod(table->listener, "fail", "iiyy",
					       (int)pdata_error_kind(error),
					       pdata_error_errno(error), pdata_error_message(error),
					       pdata_error_remedy(error)));
	pdata_error_destroy(error);
	return PyErr_Occurred();
}

static void table_dealloc(PyObject *object)
{
	struct table *table = (struct table *)object;
	PyTypeObject *type = Py_TYPE(object);
	pdata_table_close(table->table);
	Py_XDECREF(table->arguments);
	PyObject_Free(object);
	Py_DECREF(type);
}

// Its arguments are as in _native.pyi.
static PyObject *table_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
	struct table *table = (struct table *)PyType_GenericAlloc(type, 0);
	if (!table)
		return NULL;
	table->arguments = Py_NewRef(arguments);
	struct pdata_replay_options lookup = {sizeof(lookup)};
	struct pdata_query query = {sizeof(query), .lookup = &lookup, .should_stop = should_stop,
				    .warn = warn, .context = table};
	const char *path;
	int kind;
	unsigned long long quantum;
	Py_ssize_t size;
	if (PyArg_ParseTuple(arguments, "OyiIzzKzzzzzzIz#z#z#z#", &table->listener, &path, &kind,
			     &query.threads, &query.columns, &query.keys, &quantum, &query.symbol,
			     &query.where, &query.events, &query.time, &query.stage, &query.itrace,
			     &lookup.flags, &lookup.symfs, &size, &lookup.kallsyms, &size,
			     &lookup.vmlinux, &size, &lookup.buildid_dir, &size)) {
		query.kind = kind;
		query.time_quantum = quantum;
		PyThreadState *thread = PyEval_SaveThread();
		struct pdata_error *error = pdata_table_open(path, &query, &table->table);
		PyEval_RestoreThread(thread);
		if (!raise_error(table, error))
			return &table->base;
	}
	Py_DECREF(&table->base);
	return NULL;
}

static int raise_later(void *exception)
{
	PyErr_SetObject((PyObject *)Py_TYPE((PyObject *)exception), exception);
	Py_DECREF((PyObject *)exception);
	return -1;
}

// A consumer can be given only a number and a text, and makes an error of its own from them. What a
// signal's handler raised must not be lost that way, so Python raises it again at its next step.
static void take_exception(struct guarded_stream *stream, bool is_from_signal)
{
	PyObject *type, *exception, *traceback;
	PyErr_Fetch(&type, &exception, &traceback);
	PyErr_NormalizeException(&type, &exception, &traceback);
	PyObject *text = PyObject_Repr(exception);
	stream->message = text ? PyUnicode_AsUTF8String(text) : NULL;
	PyErr_Clear();
	if (!is_from_signal || Py_AddPendingCall(raise_later, exception) < 0)
		Py_XDECREF(exception);
	Py_XDECREF(text);
	Py_XDECREF(type);
	Py_XDECREF(traceback);
}

static int guarded_get_next(struct ArrowArrayStream *exported, struct ArrowArray *ret)
{
	struct guarded_stream *stream = exported->private_data;
	if (stream->message)
		return EIO;
	PyGILState_STATE state = PyGILState_Ensure();
	PyThreadState *thread = PyEval_SaveThread();
	int status = stream->inner.get_next(&stream->inner, ret);
	PyEval_RestoreThread(thread);
	if (PyErr_Occurred()) {
		take_exception(stream, status == ECANCELED);
		status = status ? status : EIO;
	}
	PyGILState_Release(state);
	return status;
}

static int guarded_get_schema(struct ArrowArrayStream *exported, struct ArrowSchema *ret)
{
	struct guarded_stream *stream = exported->private_data;
	return stream->inner.get_schema(&stream->inner, ret);
}

static const char *guarded_get_last_error(struct ArrowArrayStream *exported)
{
	struct guarded_stream *stream = exported->private_data;
	if (!stream->message)
		return stream->inner.get_last_error(&stream->inner);
	PyGILState_STATE state = PyGILState_Ensure();
	const char *message = PyBytes_AsString(stream->message);
	PyGILState_Release(state);
	return message;
}

static void guarded_release(struct ArrowArrayStream *exported)
{
	struct guarded_stream *stream = exported->private_data;
	stream->inner.release(&stream->inner);
	if (Py_IsInitialized()) { // A consumer may outlast the interpreter.
		PyGILState_STATE state = PyGILState_Ensure();
		Py_XDECREF(stream->message);
		Py_DECREF(&stream->table->base);
		PyGILState_Release(state);
	}
	free(stream);
	exported->release = NULL;
}

static void destroy_capsule(PyObject *capsule)
{
	struct ArrowArrayStream *exported = PyCapsule_GetPointer(capsule, STREAM_CAPSULE);
	if (exported->release)
		exported->release(exported);
	free(exported);
}

static PyObject *table_stream(PyObject *object, PyObject *unused)
{
	struct table *table = (struct table *)object;
	struct ArrowArrayStream *exported = calloc(1, sizeof(*exported));
	if (!exported)
		return PyErr_NoMemory();
	PyObject *capsule = PyCapsule_New(exported, STREAM_CAPSULE, destroy_capsule);
	if (!capsule) {
		free(exported);
		return NULL;
	}
	struct guarded_stream *stream = calloc(1, sizeof(*stream));
	if (!stream || raise_error(table, pdata_table_stream(table->table, &stream->inner))) {
		Py_DECREF(capsule);
		free(stream);
		return PyErr_Occurred() ? NULL : PyErr_NoMemory();
	}
	stream->table = (struct table *)Py_NewRef(object);
	*exported = (struct ArrowArrayStream){guarded_get_schema, guarded_get_next,
					      guarded_get_last_error, guarded_release, stream};
	return capsule;
}

// Batches as Python values, for those who have no Arrow library.

static bool bit_at(const void *bits, int64_t index)
{
	return ((const uint8_t *)bits)[index / 8] >> index % 8 & 1;
}

static PyObject *values_of(const struct ArrowSchema *schema, const struct ArrowArray *array);

// `parts` holds the values of the array's dictionary or child, if it has one.
static PyObject *value_at(char format, const struct ArrowArray *array, int64_t i, PyObject *parts)
{
	if (array->null_count && !bit_at(array->buffers[0], i))
		Py_RETURN_NONE;
	const void *values = array->buffers[1];
	const int32_t *offsets = values;
	switch (format) {
	case 'b':
		return PyBool_FromLong(bit_at(values, i));
	case 'L':
		return PyLong_FromUnsignedLongLong(((const uint64_t *)values)[i]);
	case 'g':
		return PyFloat_FromDouble(((const double *)values)[i]);
	case 'i':
		return Py_XNewRef(PyList_GetItem(parts, offsets[i]));
	case '+':
		return PyList_GetSlice(parts, offsets[i], offsets[i + 1]);
	case 'u':
	case 'z':
		return (format == 'u' ? PyUnicode_FromStringAndSize : PyBytes_FromStringAndSize)(
			(const char *)array->buffers[2] + offsets[i], offsets[i + 1] - offsets[i]);
	default:
		return PyLong_FromLongLong(((const int64_t *)values)[i]);
	}
}

static PyObject *values_of(const struct ArrowSchema *schema, const struct ArrowArray *array)
{
	PyObject *parts = array->dictionary   ? values_of(schema->dictionary, array->dictionary)
			  : array->n_children ? values_of(*schema->children, *array->children)
					      : Py_NewRef(Py_None);
	PyObject *values = parts ? PyList_New((Py_ssize_t)array->length) : NULL;
	for (Py_ssize_t i = 0; values && i < array->length; i++) {
		PyObject *value = value_at(*schema->format, array, i, parts);
		if (!value || PyList_SetItem(values, i, value) < 0)
			Py_CLEAR(values);
	}
	Py_XDECREF(parts);
	return values;
}

// Without a batch, each name has None.
static PyObject *columns_of(const struct ArrowSchema *schema, const struct ArrowArray *batch)
{
	PyObject *columns = PyDict_New();
	for (int64_t i = 0; columns && i < schema->n_children; i++) {
		const struct ArrowSchema *column = schema->children[i];
		PyObject *values =
			batch ? values_of(column, batch->children[i]) : Py_NewRef(Py_None);
		if (!values || PyDict_SetItemString(columns, column->name, values) < 0)
			Py_CLEAR(columns);
		Py_XDECREF(values);
	}
	return columns;
}

static PyObject *read_columns(PyObject *capsule, bool with_batch)
{
	struct ArrowArrayStream *exported = PyCapsule_GetPointer(capsule, STREAM_CAPSULE);
	if (!exported)
		return NULL;
	struct guarded_stream *stream = exported->private_data;
	struct ArrowArrayStream *inner = &stream->inner;
	struct ArrowSchema schema = {0};
	struct ArrowArray batch = {0};
	PyThreadState *thread = PyEval_SaveThread();
	int status = inner->get_schema(inner, &schema);
	if (!status && with_batch)
		status = inner->get_next(inner, &batch);
	PyEval_RestoreThread(thread);

	PyObject *columns = NULL;
	if (status && !PyErr_Occurred())
		Py_XDECREF(PyObject_CallMethod(stream->table->listener, "fail", "iiyO",
					       (int)PDATA_ERROR_SYSTEM, status,
					       inner->get_last_error(inner), Py_None));
	if (!PyErr_Occurred())
		columns = with_batch && !batch.release
				  ? PyDict_New()
				  : columns_of(&schema, with_batch ? &batch : NULL);
	if (batch.release)
		batch.release(&batch);
	if (schema.release)
		schema.release(&schema);
	return columns;
}

static PyObject *next_batch(PyObject *module, PyObject *capsule)
{
	return read_columns(capsule, true);
}

static PyObject *column_names(PyObject *module, PyObject *capsule)
{
	return read_columns(capsule, false);
}

static PyMethodDef table_methods[] = {{"stream", table_stream, METH_NOARGS}, {0}};
static PyType_Slot table_slots[] = {{Py_tp_new, table_new},
				    {Py_tp_dealloc, table_dealloc},
				    {Py_tp_methods, table_methods},
				    {0}};
static PyType_Spec table_spec = {"pdata._native.Table", sizeof(struct table), 0, Py_TPFLAGS_DEFAULT,
				 table_slots};

static int fill_module(PyObject *module)
{
	PyObject *type = PyType_FromSpec(&table_spec);
	int status = PyModule_AddObjectRef(module, "Table", type);
	Py_XDECREF(type);
	return status < 0 ? status : PyModule_AddStringConstant(module, "version", pdata_version());
}

static PyMethodDef functions[] = {
	{"next_batch", next_batch, METH_O}, {"column_names", column_names, METH_O}, {0}};
static PyModuleDef_Slot module_slots[] = {{Py_mod_exec, fill_module}, {0}};
static PyModuleDef module_definition = {PyModuleDef_HEAD_INIT, "pdata._native",
					.m_methods = functions, .m_slots = module_slots};

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void)
{
	return PyModuleDef_Init(&module_definition);
}
