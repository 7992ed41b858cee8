// A stand-in for libnvidia-ml.so.1, whose cards draw a steady 250 W. STANDIN_GPUS sets how many (1).
// -DOLD leaves out the newer symbols, -DBROKEN an essential one, and -DMIG partitions the cards.
// -DFIRST_MEMORY leaves out only the second memory call, and -DVGPU every power reading.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define MILLIWATTS 250000
enum { SUCCESS = 0, NOT_SUPPORTED = 3, NOT_FOUND = 6 };
// Handles are addresses, of which Go's runtime wants real ones.
static char cards[64], instances[64];

static uint64_t microseconds(void) {
  struct timespec t;
  clock_gettime(CLOCK_REALTIME, &t);
  return t.tv_sec * 1000000ULL + t.tv_nsec / 1000;
}

int nvmlInit_v2(void) { return SUCCESS; }
int nvmlShutdown(void) { return SUCCESS; }
#ifndef BROKEN
const char *nvmlErrorString(int code) { return "stand-in"; }
#endif

int nvmlDeviceGetCount_v2(unsigned *count) {
  const char *wanted = getenv("STANDIN_GPUS");
  *count = wanted ? atoi(wanted) : 1;
  return SUCCESS;
}
int nvmlDeviceGetHandleByIndex_v2(unsigned index, char **card) { return *card = cards + index, SUCCESS; }
int nvmlDeviceGetUUID(char *card, char *uuid, unsigned size) {
  if (card >= instances && card < instances + sizeof instances) snprintf(uuid, size, "MIG-standin-%d", (int)(card - instances));
  else snprintf(uuid, size, "GPU-standin-%d", (int)(card - cards));
  return SUCCESS;
}
#ifdef VGPU
#define OLD
int nvmlDeviceGetPowerUsage(char *card, unsigned *power) { return NOT_SUPPORTED; }
#else
int nvmlDeviceGetPowerUsage(char *card, unsigned *power) { return *power = MILLIWATTS, SUCCESS; }
#endif

#ifdef OLD
int nvmlDeviceGetTemperature(char *card, int sensor, unsigned *celsius) { return *celsius = 61, SUCCESS; }
int nvmlDeviceGetCurrentClocksThrottleReasons(char *card, uint64_t *reasons) { return *reasons = 0x1 | 0x40, SUCCESS; }
#else
int nvmlSystemGetDriverVersion(char *version, unsigned size) { return snprintf(version, size, "580.1"), SUCCESS; }
int nvmlDeviceGetName(char *card, char *name, unsigned size) { return snprintf(name, size, "Stand-in H100"), SUCCESS; }
int nvmlDeviceGetArchitecture(char *card, unsigned *architecture) { return *architecture = 9, SUCCESS; }
int nvmlDeviceGetMinorNumber(char *card, unsigned *minor) { return *minor = 7 - (card - cards), SUCCESS; }
int nvmlDeviceGetEnforcedPowerLimit(char *card, unsigned *limit) { return *limit = 700000, SUCCESS; }
int nvmlDeviceGetClockInfo(char *card, int clock, unsigned *megahertz) { return *megahertz = 1500, SUCCESS; }
int nvmlDeviceGetTemperatureV(char *card, int *reading) { return reading[2] = 52, SUCCESS; }
int nvmlDeviceGetMemoryInfo(char *card, uint64_t *memory) { return memory[2] = 2ULL << 30, SUCCESS; } // with 1 GiB reserved
#ifndef FIRST_MEMORY
int nvmlDeviceGetMemoryInfo_v2(char *card, uint64_t *memory) { return memory[2] = memory[4] = 1 << 30, SUCCESS; }
#endif
int nvmlDeviceGetCurrentClocksEventReasons(char *card, uint64_t *reasons) { return *reasons = 0x1, SUCCESS; }
int nvmlDeviceGetTotalEnergyConsumption(char *card, uint64_t *millijoules) {
  return *millijoules = microseconds() / 100000 % 100000000 * (MILLIWATTS / 10), SUCCESS;
}

struct field { unsigned id, scope; int64_t time, latency; unsigned type, code; uint32_t value, junk; };
int nvmlDeviceGetFieldValues(char *card, int count, struct field *fields) {
  for (struct field *f = fields; f < fields + count; f++)
    f->type = 1, f->value = MILLIWATTS, f->junk = ~0u, f->code = f->id == 186 ? SUCCESS : NOT_SUPPORTED;
  return SUCCESS;
}

struct sample { uint64_t time; uint32_t value, junk; };
int nvmlDeviceGetSamples(char *card, int kind, uint64_t after, int *type, unsigned *count, struct sample *samples) {
  const unsigned kept = 120, period = 20000;
  uint64_t newest = microseconds() / period * period;
  *type = 1, *count = samples ? 0 : kept;
  for (uint64_t at = newest - (kept - 1) * period; samples && at <= newest; at += period)
    if (at > after) samples[(*count)++] = (struct sample){at, MILLIWATTS, ~0u};
  return *count ? SUCCESS : NOT_FOUND;
}
#endif

#ifdef MIG
int nvmlDeviceGetMigMode(char *card, unsigned *current, unsigned *pending) { return *current = *pending = 1, SUCCESS; }
int nvmlDeviceGetMaxMigDeviceCount(char *card, unsigned *count) { return *count = 2, SUCCESS; }
int nvmlDeviceGetMigDeviceHandleByIndex(char *card, unsigned index, char **instance) {
  return *instance = instances + (card - cards), index ? NOT_FOUND : SUCCESS;
}
#endif
