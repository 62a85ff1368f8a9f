/* Every misuse is an error with a message, and a game without a step writes and reads in bulk. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

#include "plugsync.h"

#define EXPECT(condition) expect(condition, __LINE__)
#define OK(call) EXPECT((call) == PLUGSYNC_RESULT_OK)
#define REFUSED(call, text) EXPECT((call) == PLUGSYNC_RESULT_ERROR && strstr(plugsync_last_error(), text))

static void expect(int holds, int line) {
    if (holds) return;
    fprintf(stderr, "line %d fails; the last error is: %s\n", line, plugsync_last_error());
    exit(1);
}

enum Mistake { NONE, RETURNS_ERROR, REPEATS_ID, OVERFLOWS, CALLS_BACK, IS_RANDOM };

static int32_t step(void *context, PlugsyncStep *step) {
    static uint32_t calls;
    const enum Mistake mistake = *(const enum Mistake *)context;
    if (mistake == REPEATS_ID) step->entity_count = 2;
    if (mistake == OVERFLOWS) step->entity_count = 10 * step->max_entities;
    if (mistake == IS_RANDOM) *(uint32_t *)step->world = calls++;
    if (mistake == CALLS_BACK) REFUSED(plugsync_update(1), "a step must not call");
    return mistake == RETURNS_ERROR || mistake == CALLS_BACK ? 7 : 0;
}

static void frame(void *context, int32_t player, PlugsyncGameHandle game) {
    (void)player;
    REFUSED(plugsync_close(game), "belongs to a test net");
    REFUSED(plugsync_test_close(*(const PlugsyncTestNetHandle *)context), "another call");
}

/* Updates both games until the second has an event of that kind. */
static PlugsyncEventHeader await(PlugsyncGameHandle other, PlugsyncGameHandle game, PlugsyncEventKind kind, char *data) {
    for (int frames = 0;; frames++) {
        PlugsyncEventHeader event;
        EXPECT(frames < 6000);
        if (other) OK(plugsync_update(other));
        OK(plugsync_update(game));
        do {
            OK(plugsync_next_event(game, &event, data, PLUGSYNC_MAX_EVENT_SIZE));
            data[event.size] = 0;
            if (event.kind == kind) return event;
        } while (event.kind != PLUGSYNC_EVENT_KIND_NONE);
        thrd_sleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    }
}

static char text[PLUGSYNC_MAX_EVENT_SIZE + 1];

static void bad_arguments(PlugsyncConfig config) {
    PlugsyncGameHandle game, guest;
    REFUSED(plugsync_host(NULL, NULL, &game), "`config` is null");
    REFUSED(plugsync_host(&config, NULL, NULL), "`game` is null");
    REFUSED(plugsync_host(&(PlugsyncConfig){.name = "empty"}, NULL, &game), "`players` is 0");
    REFUSED(plugsync_host(&config, &(PlugsyncOptions){.module = "Rolback"}, &game), "Rollback");
    REFUSED(plugsync_host(&config, &(PlugsyncOptions){.module = "\xff"}, &game), "UTF-8");
    REFUSED(plugsync_host(&config, &(PlugsyncOptions){.listen = "7777"}, &game), "0.0.0.0:7777");
    REFUSED(plugsync_join(&config, NULL, "nonsense", &game), "invite");
    REFUSED(plugsync_update(0), "no game's handle");

    OK(plugsync_host(&config, NULL, &game));
    REFUSED(plugsync_invite(game, text, 8), "has room for 8");
    REFUSED(plugsync_set_input(game, NULL), "`input` is null");
    REFUSED(plugsync_read_world(game, 9, text, 4), "no world");
    REFUSED(plugsync_read_world(game, PLUGSYNC_SHOWN, text, 3), "needs 4");
    REFUSED(plugsync_send(game, PLUGSYNC_SERVER, text, SIZE_MAX, 1), "too long");
    REFUSED(plugsync_write(game, NULL, 0, NULL, 0), "with a `step`");
    REFUSED(plugsync_test_close(game), "no test net's handle");
    OK(plugsync_invite(game, text, sizeof text));
    config.entity_size++;
    OK(plugsync_join(&config, NULL, text, &guest));
    await(game, guest, PLUGSYNC_EVENT_KIND_ENDED, text);
    EXPECT(strstr(text, "same version") != NULL);
    OK(plugsync_close(guest));
    OK(plugsync_close(game));
    REFUSED(plugsync_close(game), "has been closed");
}

static void bad_steps(PlugsyncConfig config) {
    const char *reasons[] = {"", "returned 7", "two entities have the id 0", "1000 entities", "returned 7", "differs"};
    for (enum Mistake mistake = RETURNS_ERROR; mistake <= IS_RANDOM; mistake++) {
        PlugsyncTestNetHandle net;
        PlugsyncGameHandle game;
        config.context = &mistake;
        OK(plugsync_test_open(&config, &(PlugsyncTestOptions){.network = "lan", .players = 1}, &net));
        REFUSED(plugsync_test_run(net, 3.0, frame, &net), reasons[mistake]);
        OK(plugsync_test_close(net));
        OK(plugsync_host(&config, NULL, &game));
        await(0, game, PLUGSYNC_EVENT_KIND_ENDED, text);
        EXPECT(strstr(text, reasons[mistake]) != NULL);
        OK(plugsync_close(game));
    }
}

static void events_wait_until_they_are_taken(PlugsyncConfig config) {
    PlugsyncGameHandle game;
    PlugsyncStatus status = {0};
    PlugsyncEventHeader event;
    OK(plugsync_host(&config, NULL, &game));
    for (int frames = 0; status.tick < 30; frames++) {
        EXPECT(frames < 6000);
        OK(plugsync_update(game));
        OK(plugsync_update(game));
        OK(plugsync_status(game, &status));
        thrd_sleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    }
    OK(plugsync_update(game));
    OK(plugsync_next_event(game, &event, text, sizeof text));
    EXPECT(event.kind == PLUGSYNC_EVENT_KIND_STARTED);
    OK(plugsync_close(game));
}

static void bulk_without_a_step(PlugsyncConfig config) {
    PlugsyncGameHandle host, guest;
    PlugsyncEntity entities[100];
    uint32_t data[100];
    size_t count = 0;
    config.step = NULL;
    OK(plugsync_host(&config, NULL, &host));
    OK(plugsync_invite(host, text, sizeof text));
    OK(plugsync_join(&config, NULL, text, &guest));
    const int32_t writer = await(host, guest, PLUGSYNC_EVENT_KIND_STARTED, text).player;
    for (uint32_t wanted = 100; wanted > 0; wanted /= 10) {
        for (uint32_t index = 0; index < wanted; index++) {
            entities[index] = (PlugsyncEntity){.id = index, .position = {(float)index, 2, 3}};
            data[index] = 7 * index;
        }
        REFUSED(plugsync_write(guest, entities, wanted, data, 3), "has 3 bytes");
        OK(plugsync_write(guest, entities, wanted, data, sizeof data));
        for (int frames = 0; count != wanted; frames++) {
            EXPECT(frames < 6000);
            OK(plugsync_update(guest));
            OK(plugsync_update(host));
            OK(plugsync_read(host, PLUGSYNC_SHOWN, entities, 100, data, sizeof data, &count));
            thrd_sleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
        }
        for (size_t index = 0; index < count; index++) {
            const PlugsyncEntity *it = &entities[index];
            EXPECT(it->position[0] == (float)it->id && data[index] == 7 * it->id && (int32_t)it->owner == writer);
        }
        REFUSED(plugsync_read(host, PLUGSYNC_SHOWN, entities, wanted - 1, NULL, 0, &count), "`entities` has room");
        REFUSED(plugsync_read(host, PLUGSYNC_SHOWN, entities, 100, data, 3, &count), "`data` has room");
    }
    OK(plugsync_send(host, writer, "hi", 2, 1));
    EXPECT(await(host, guest, PLUGSYNC_EVENT_KIND_MESSAGE, text).size == 2 && !strcmp(text, "hi"));
    OK(plugsync_close(guest));
    OK(plugsync_close(host));
}

int main(void) {
    enum Mistake none = NONE;
    const PlugsyncConfig config = {
        .name = "misuse", .step = step, .context = &none, .players = 2, .max_entities = 100, .entity_size = 4, .world_size = 4,
    };
    bad_arguments(config);
    bad_steps(config);
    events_wait_until_they_are_taken(config);
    bulk_without_a_step(config);
    puts("Every misuse was refused.");
    return 0;
}
