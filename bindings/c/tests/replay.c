// Puts made-up events through the library, and writes them as `foresched predict` reads them.
//
//     replay FIRST LAST IN OUT EVENTS
//
// It runs the minutes from FIRST to before LAST, from the model IN ("-" for none), and saves to OUT.
// Standard output gets the replies that the command line should give to the lines in EVENTS.
// A job follows from its number alone, so a run can go on where another left jobs waiting.

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>

#include "expect.h"

enum { LONGEST_LIFE = 64 };

static foresched_predictor *predictor;
static FILE *events;
static double now;

static const struct {
  foresched_ending ending;
  const char *word;
} ENDINGS[] = {
    {FORESCHED_ENDING_COMPLETED, "completed"},    {FORESCHED_ENDING_FAILED, "failed"},
    {FORESCHED_ENDING_CANCELLED, "cancelled"},    {FORESCHED_ENDING_TIMED_OUT, "timeout"},
    {FORESCHED_ENDING_NODE_FAILURE, "NODE_FAIL"}, {FORESCHED_ENDING_PREEMPTED, "PREEMPTED"},
    {FORESCHED_ENDING_OUT_OF_MEMORY, "OUT_OF_MEMORY"},
};

// A job with the storage that its pointers need.
typedef struct {
  int number;
  char id[16], earlier[16];
  const char *dependency;
  foresched_resource resource;
  foresched_attribute attributes[2];
  foresched_job job;
} described;

// A number below `count`, which the job and the purpose decide.
static uint32_t draw(int job, uint32_t purpose, uint32_t count) {
  uint64_t mixed = ((uint64_t)job * 64 + purpose + 1) * UINT64_C(0x9e3779b97f4a7c15);
  return (uint32_t)(((mixed ^ mixed >> 29) * UINT64_C(0xbf58476d1ce4e5b9)) >> 33) % count;
}

static void describe(int number, described *it) {
  static const char *const USERS[] = {"ada", "bob", "zoë"}, *const NAMES[] = {"fit1", "fit2", "plot"};
  *it = (described){.number = number, .job = FORESCHED_INIT(foresched_job)};
  snprintf(it->id, sizeof it->id, "j%d", number);
  snprintf(it->earlier, sizeof it->earlier, "j%d", number - 1);
  it->dependency = it->earlier;
  it->resource = (foresched_resource){"gpu", "a100", 2};
  it->attributes[0] = (foresched_attribute){"input", NULL, 1 + draw(number, 0, 900)};
  it->attributes[1] = (foresched_attribute){"solver", draw(number, 1, 2) ? "cg" : "lu", 0};
  foresched_job *job = &it->job;
  job->time = now, job->user = USERS[draw(number, 2, 3)], job->name = NAMES[draw(number, 3, 3)];
  job->account = "lab", job->qos = "normal", job->cluster = "north";
  job->partition = draw(number, 4, 2) ? "batch" : "quick";
  job->procs = 1u << draw(number, 5, 4), job->nodes = draw(number, 6, 3);
  job->requested_time = 1800.0 * draw(number, 7, 3);
  job->requested_bytes = (uint64_t)job->procs * draw(number, 8, 3) << 30;
  job->exclusive = !draw(number, 9, 9), job->held = !draw(number, 10, 15);
  if (!draw(number, 11, 9)) job->eligible = now + 45;
  if (!draw(number, 12, 4)) job->array = 1 + (uint64_t)number / 20, job->array_index = (uint32_t)number % 20;
  if (!draw(number, 13, 6)) job->gpus = 1;
  else if (!draw(number, 13, 5)) job->resources = &it->resource, job->resource_count = 1;
  if (draw(number, 14, 2)) job->attributes = it->attributes, job->attribute_count = 2;
  if (!draw(number, 15, 12)) job->dependencies = &it->dependency, job->dependency_count = 1;
}

static void begin_line(const char *event, const char *id) {
  fprintf(events, "{\"event\":\"%s\",\"time\":%.3f", event, now);
  if (id) fprintf(events, ",\"id\":\"%s\"", id);
  id ? printf("{\"id\":\"%s\",", id) : printf("{");
}

static void end_line(void) {
  fputs("}\n", events);
  puts("}");
  run_due_refits(predictor);
}

static void write_job(const foresched_job *job) {
  fprintf(events, ",\"user\":\"%s\",\"name\":\"%s\",\"account\":\"%s\"", job->user, job->name, job->account);
  fprintf(events, ",\"partition\":\"%s\",\"qos\":\"%s\",\"cluster\":\"%s\"", job->partition, job->qos, job->cluster);
  fprintf(events, ",\"procs\":%u,\"nodes\":%u,\"requested_time\":%g", job->procs, job->nodes, job->requested_time);
  fprintf(events, ",\"requested_memory\":%" PRIu64, job->requested_bytes / 1024 / job->procs);
  fprintf(events, ",\"exclusive\":%s,\"eligible\":%.3f", job->exclusive ? "true" : "false", job->eligible);
  fprintf(events, ",\"held\":%s", job->held ? "true" : "false");
  fprintf(events, ",\"array\":%" PRIu64 ",\"array_index\":%u", job->array, job->array_index);
  if (job->gpus) fprintf(events, ",\"gpus\":%u", job->gpus);
  if (job->resource_count) fputs(",\"resources\":{\"gpu:a100\":2}", events);
  if (job->dependency_count) fprintf(events, ",\"dependencies\":[\"%s\"]", job->dependencies[0]);
  if (job->attribute_count) {
    const foresched_attribute *given = job->attributes;
    fprintf(events, ",\"attributes\":{\"input\":%g,\"solver\":\"%s\"}", given[0].number, given[1].category);
  }
}

static void print_number(const char *before, double number) {
  isnan(number) ? printf("%snull", before) : printf("%s%.17g", before, number);
}

static void print_figures(const foresched_forecast *forecast) {
  print_number("\"mean\":", forecast->mean);
  print_number(",\"median\":", forecast->median);
  print_number(",\"upper\":", forecast->upper);
}

static void print_wait(const foresched_forecast *wait) {
  printf(",\"wait\":{");
  if (wait->answer == FORESCHED_ANSWER_HELD) printf("\"blocked\":\"held\"");
  else if (wait->answer == FORESCHED_ANSWER_DEPENDENCY) printf("\"blocked\":\"dependency\"");
  else if (wait->answer == FORESCHED_ANSWER_NOT_BEFORE) print_number("\"blocked\":\"eligible\",\"until\":", wait->not_before);
  else print_figures(wait);
  printf("}");
}

static void print_memory(const foresched_memory *memory) {
  if (!memory->ask) return;
  printf(",\"memory\":{\"median\":%" PRIu64 ",\"upper\":%" PRIu64 ",\"ask\":%" PRIu64 "}", memory->median,
         memory->upper, memory->ask);
}

static void submit(const described *it) {
  foresched_forecast runtime = FORESCHED_INIT(foresched_forecast), wait = runtime;
  foresched_memory memory = FORESCHED_INIT(foresched_memory);
  OK(foresched_submit(predictor, it->id, &it->job, &runtime));
  OK(foresched_wait_of(predictor, it->id, now, &wait));
  OK(foresched_memory_of(predictor, it->id, &memory));
  begin_line("submit", it->id), write_job(&it->job);
  print_figures(&runtime), print_wait(&wait), print_memory(&memory), end_line();
}

static void ask_what_if(const described *it) {
  double levels[] = {0.1, 0.99}, quantiles[2];
  foresched_forecast runtime = {sizeof runtime, levels, quantiles, 2, .within = 600};
  foresched_forecast wait = FORESCHED_INIT(foresched_forecast);
  foresched_memory memory = {.size = sizeof memory, .failure_cost = 20};
  OK(foresched_runtime_if_submitted(predictor, &it->job, &runtime));
  OK(foresched_wait_if_submitted(predictor, &it->job, &wait));
  OK(foresched_memory_if_submitted(predictor, &it->job, &memory));
  begin_line("forecast", NULL), write_job(&it->job);
  fputs(",\"quantiles\":[0.1,0.99],\"within\":600,\"failure_cost\":20", events);
  // The protocol gives quantiles to the millisecond.
  print_number("\"quantiles\":[", round(quantiles[0] * 1e3) / 1e3);
  print_number(",", round(quantiles[1] * 1e3) / 1e3);
  print_number("],\"chance\":", runtime.chance), printf(",");
  print_figures(&runtime), print_wait(&wait), print_memory(&memory), end_line();
}

static void revise(const char *id, bool is_waiting) {
  foresched_forecast runtime = FORESCHED_INIT(foresched_forecast), wait = runtime;
  foresched_memory memory = FORESCHED_INIT(foresched_memory);
  OK(foresched_runtime_of(predictor, id, now, &runtime));
  OK(foresched_wait_of(predictor, id, now, &wait));
  OK(foresched_memory_of(predictor, id, &memory));
  begin_line("revise", id), print_figures(&runtime);
  if (is_waiting) print_wait(&wait);
  print_memory(&memory), end_line();
}

static void report(const char *event, const char *id, const foresched_job *job, foresched_status status) {
  OK(status);
  begin_line(event, id);
  if (job) write_job(job);
  printf("\"ok\":true"), end_line();
}

// A job that `is_whole` was never submitted.
static void finish(described *it, bool is_whole) {
  uint32_t kind = draw(it->number, 16, 4) ? 0 : draw(it->number, 17, 7);
  foresched_outcome outcome = {.size = sizeof outcome, .time = now, .ending = ENDINGS[kind].ending};
  outcome.peak_bytes = (uint64_t)(100 + it->attributes[0].number) << 20;
  outcome.allocated_bytes = UINT64_C(2) << 30;
  outcome.runtime = is_whole ? 12.345 : 0;
  it->job.time = now - outcome.runtime;
  OK(is_whole ? foresched_finish_whole(predictor, it->id, &it->job, &outcome)
              : foresched_finish(predictor, it->id, &outcome));
  begin_line("finish", it->id);
  fprintf(events, ",\"status\":\"%s\",\"peak_bytes\":%" PRIu64 ",\"allocated_bytes\":%" PRIu64,
          ENDINGS[kind].word, outcome.peak_bytes, outcome.allocated_bytes);
  if (is_whole) fprintf(events, ",\"runtime\":%g", outcome.runtime), write_job(&it->job);
  printf("\"ok\":true");
  if (outcome.ending == FORESCHED_ENDING_OUT_OF_MEMORY) {
    foresched_memory retry = {.size = sizeof retry, .ran_out_with = outcome.allocated_bytes};
    OK(foresched_memory_if_submitted(predictor, &it->job, &retry));
    print_memory(&retry);
  }
  end_line();
}

// What happens to a job that came `age` minutes ago.
static void step(int number, uint32_t age) {
  described it;
  describe(number, &it);
  uint32_t start = 2 + draw(number, 18, 10);
  uint32_t end = start + 3 + (uint32_t)it.attributes[0].number / 40 + 4 * draw(number, 3, 3);
  bool is_requeued = !draw(number, 19, 20), is_asked = !draw(number, 20, 5);
  if (!draw(number, 21, 25)) {
    if (age == 0) finish(&it, true);
  } else if (age == 0) {
    if (is_asked) ask_what_if(&it);
    submit(&it);
  } else if (age == 1 && it.job.held) {
    it.job.held = 0, it.job.requested_time = 7200;
    report("update", it.id, &it.job, foresched_update(predictor, it.id, &it.job));
  } else if (age == start || (age == start + 2 && is_requeued)) {
    report("start", it.id, NULL, foresched_start(predictor, it.id, now));
  } else if (age == start + 1 && is_requeued) {
    report("requeue", it.id, NULL, foresched_requeue(predictor, it.id, now));
  } else if (age == end) {
    finish(&it, false);
  } else if (is_asked && (age == start - 1 || age == end - 1)) {
    revise(it.id, age < start);
  }
}

static void load(const char *path) {
  if (strcmp(path, "-") == 0) {
    foresched_options options = {sizeof options, .level = 0.8, .underestimate_cost = 1.5, .window = 600};
    OK(foresched_predictor_new(&options, &predictor));
    OK(foresched_predictor_set_time_zone(predictor, "Asia/Kolkata"));
    return;
  }
  static uint8_t bytes[1 << 24];
  FILE *file = fopen(path, "rb");
  EXPECT(file);
  OK(foresched_predictor_load(bytes, fread(bytes, 1, sizeof bytes, file), &predictor));
  EXPECT(!fclose(file));
}

static void save(const char *path) {
  foresched_bytes *bytes;
  OK(foresched_predictor_save(predictor, &bytes));
  FILE *file = fopen(path, "wb");
  EXPECT(file && fwrite(foresched_bytes_data(bytes), foresched_bytes_length(bytes), 1, file));
  EXPECT(!fclose(file));
  foresched_bytes_free(bytes);
}

int main(int count, char **arguments) {
  EXPECT(count == 6 && (events = fopen(arguments[5], "w")));
  load(arguments[3]);
  for (int minute = atoi(arguments[1]); minute < atoi(arguments[2]); minute++) {
    now = 1700000000.25 + 60.0 * minute;
    for (int age = minute < LONGEST_LIFE ? minute : LONGEST_LIFE; age >= 0; age--) {
      step(minute - age, (uint32_t)age);
    }
  }
  save(arguments[4]);
  foresched_predictor_free(predictor);
  EXPECT(!fclose(events));
}
