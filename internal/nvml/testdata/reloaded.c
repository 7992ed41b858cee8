// A stand-in for libnvidia-ml.so.1 with two cards, over a kernel module that can be replaced.
// The file that STANDIN_MODULE names holds two numbers: which module is loaded (0 for none), and which card is lost.
// Handles and names come from memory, and readings only from the module that was there at nvmlInit.
// Every nvmlInit and nvmlShutdown is appended to the file that STANDIN_CALLS names.
#include <stdio.h>
#include <stdlib.h>

enum { SUCCESS = 0, DRIVER_NOT_LOADED = 9, GPU_IS_LOST = 15, UNKNOWN = 999 };
static char cards[2];
static int attached;

struct state { int module, lost; };
static struct state state(void) {
  struct state s;
  FILE *file = fopen(getenv("STANDIN_MODULE"), "r");
  if (fscanf(file, "%d %d", &s.module, &s.lost) != 2) abort();
  fclose(file);
  return s;
}

static void note(const char *call) {
  FILE *file = fopen(getenv("STANDIN_CALLS"), "a");
  fprintf(file, "%s\n", call);
  fclose(file);
}

int nvmlInit_v2(void) {
  if (!attached) attached = state().module;
  note(attached ? "init" : "refused");
  return attached ? SUCCESS : DRIVER_NOT_LOADED;
}
int nvmlShutdown(void) {
  note("shutdown");
  attached = 0;
  return SUCCESS;
}
const char *nvmlErrorString(int code) { return "stand-in"; }
int nvmlDeviceGetCount_v2(unsigned *count) { return *count = 2, SUCCESS; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, char **card) {
  if (!attached) abort();
  return *card = cards + index, SUCCESS;
}
int nvmlDeviceGetUUID(char *card, char *uuid, unsigned size) {
  return snprintf(uuid, size, "GPU-standin-%d", (int)(card - cards)), SUCCESS;
}
int nvmlDeviceGetPowerUsage(char *card, unsigned *milliwatts) {
  if (!attached) abort();
  struct state s = state();
  if (s.module != attached) return UNKNOWN;
  if (s.lost == card - cards) return GPU_IS_LOST;
  return *milliwatts = 250000, SUCCESS;
}
