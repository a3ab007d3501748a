/* Scopes and events from C. */
#include <stdio.h>

#include "kernlap/kernlap.h"

static void on_done(kernlap_status outcome, void* name) {
  printf("%s: %s\n", (const char*)name, outcome == KERNLAP_OK ? "complete" : kernlap_last_error());
}

int main(void) {
  kernlap_scope_begin("decode");
  kernlap_event* frame = kernlap_event_create();
  kernlap_event_on_done(frame, on_done, "frame");
  kernlap_event_set(frame);
  const kernlap_status outcome = kernlap_event_wait(frame);
  kernlap_event_release(frame);
  kernlap_scope_end();
  return outcome == KERNLAP_OK ? 0 : 1;
}
