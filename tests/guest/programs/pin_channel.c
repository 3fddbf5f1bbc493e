// Attaches the program of /in/writes.bpf.o for good, and pins its map as /sys/fs/bpf/channel.
#include <bpf/libbpf.h>

int main(void)
{
	struct bpf_object *object = bpf_object__open("/in/writes.bpf.o");
	if (!object || bpf_object__load(object))
		return 1;
	struct bpf_link *link = bpf_program__attach(bpf_object__next_program(object, NULL));
	return !link || bpf_link__pin(link, "/sys/fs/bpf/link") ||
	       bpf_map__pin(bpf_object__find_map_by_name(object, "channel"), "/sys/fs/bpf/channel");
}
