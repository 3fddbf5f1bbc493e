// Copies a recording, compressed, with only every tenth sample.
//	thin perf.data thin.data
#include <iostream>
#include <linux/perf_event.h>
#include <memory>
#include <pdata/pdata.h>
#include <stdexcept>

static void check(pdata_error *error)
{
	std::unique_ptr<pdata_error, decltype(&pdata_error_destroy)> owned(error,
									   pdata_error_destroy);
	if (error)
		throw std::runtime_error(pdata_error_message(error));
}

static void thin(const char *from, const char *to)
{
	pdata_reader *reader;
	check(pdata_reader_open(from, 0, &reader));
	std::shared_ptr<pdata_reader> close_reader(reader, pdata_reader_close);
	pdata_writer *writer;
	check(pdata_writer_open(to, reader, PDATA_WRITER_COMPRESS, &writer));
	std::shared_ptr<pdata_writer> close_writer(writer, pdata_writer_close);

	unsigned samples = 0;
	for (const pdata_record *record; check(pdata_reader_next(reader, &record)), record;)
		if (record->type != PERF_RECORD_SAMPLE || samples++ % 10 == 0)
			check(pdata_writer_put(writer, record->data, record->size, record->payload,
					       record->payload_size));
	check(pdata_writer_finish(writer));
}

int main(int argc, char **argv)
try {
	if (argc != 3)
		throw std::runtime_error("usage: thin FROM TO");
	thin(argv[1], argv[2]);
} catch (const std::exception &error) {
	std::cerr << error.what() << '\n';
	return 1;
}
