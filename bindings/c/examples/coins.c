/* Players run for a coin. `coins test` measures the game in virtual time, and `coins INVITE` joins one as a bot. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "plugsync.h"

#ifdef _WIN32
#include <windows.h>
static void wait_a_frame(void) { Sleep(8); }
#else
#include <threads.h>
static void wait_a_frame(void) { thrd_sleep(&(struct timespec){.tv_nsec = 8000000}, NULL); }
#endif

enum { PLAYERS = 4, MAX_ENTITIES = 8, RUNNER = 0, COIN = 1 };

typedef struct { uint32_t round; } World;
typedef struct { uint32_t coins; } Data;
typedef struct { uint32_t player; } Collected;

static void spawn(PlugsyncStep *step, PlugsyncEntity entity) {
    if (step->entity_count == step->max_entities) return;
    entity.id = step->next_id++;
    ((Data *)step->entity_data)[step->entity_count] = (Data){0};
    step->entities[step->entity_count++] = entity;
}

static void despawn(PlugsyncStep *step, uint32_t index) {
    Data *data = step->entity_data;
    step->entity_count--;
    step->entities[index] = step->entities[step->entity_count];
    data[index] = data[step->entity_count];
}

static float coin_x(const World *world) { return world->round % 2 ? -90.0f : 90.0f; }

static int32_t step(void *context, PlugsyncStep *step) {
    World *world = step->world;
    Data *data = step->entity_data;
    (void)context;
    for (uint32_t index = step->entity_count; index-- > 0;) {
        PlugsyncEntity *runner = &step->entities[index];
        if (runner->kind != RUNNER) continue;
        if (step->players[runner->owner] & PLUGSYNC_LEFT) {
            despawn(step, index);
            continue;
        }
        const float stick = step->inputs[runner->owner].axes[0];
        runner->position[0] += 3.0f * (float)((stick > 0) - (stick < 0));
        if (runner->position[0] == coin_x(world) && step->event_count < step->max_events) {
            ((Collected *)step->events)[step->event_count++] = (Collected){runner->owner};
            data[index].coins++;
            world->round++;
        }
    }
    if (step->next_id == 1) spawn(step, (PlugsyncEntity){.kind = COIN});
    step->entities[0].position[0] = coin_x(world);
    for (uint32_t player = 0; player < PLAYERS; player++) {
        if (!(step->players[player] & PLUGSYNC_JOINED)) continue;
        spawn(step, (PlugsyncEntity){.kind = RUNNER, .flags = PLUGSYNC_OWNED, .owner = player});
    }
    return 0;
}

static const PlugsyncConfig CONFIG = {
    .name = "coins 1", .kinds = "Runner, Coin", .step = step, .players = PLAYERS, .max_entities = MAX_ENTITIES,
    .entity_size = sizeof(Data), .world_size = sizeof(World), .event_size = sizeof(Collected),
};

static void check(PlugsyncResult result) {
    if (result == PLUGSYNC_RESULT_OK) return;
    fprintf(stderr, "%s\n", plugsync_last_error());
    exit(1);
}

typedef struct { int coins; int echoes; } Tally;

static void frame(void *context, int32_t player, PlugsyncGameHandle game) {
    Tally *tally = context;
    check(plugsync_update(game));
    for (;;) {
        PlugsyncEventHeader event;
        union { Collected collected; char bytes[PLUGSYNC_MAX_EVENT_SIZE]; } data;
        check(plugsync_next_event(game, &event, &data, sizeof data));
        if (event.kind == PLUGSYNC_EVENT_KIND_NONE) break;
        if (event.kind == PLUGSYNC_EVENT_KIND_STARTED) check(plugsync_send(game, PLUGSYNC_SERVER, "hello", 5, 1));
        if (event.kind == PLUGSYNC_EVENT_KIND_CONFIRMED) tally->coins += (int32_t)data.collected.player == player;
        if (event.kind == PLUGSYNC_EVENT_KIND_MESSAGE) tally->echoes += event.size == 5 && !memcmp(data.bytes, "hello", 5);
        if (event.kind == PLUGSYNC_EVENT_KIND_ENDED) {
            fprintf(stderr, "%.*s\n", (int)event.size, data.bytes);
            exit(1);
        }
    }

    PlugsyncEntity entities[MAX_ENTITIES];
    size_t count;
    check(plugsync_read(game, PLUGSYNC_SHOWN, entities, MAX_ENTITIES, NULL, 0, &count));
    for (size_t index = 1; index < count; index++) {
        if ((int32_t)entities[index].owner != player) continue;
        const PlugsyncInput input = {.axes = {entities[0].position[0] > entities[index].position[0] ? 1.0f : -1.0f}};
        check(plugsync_set_input(game, &input));
    }
}

static int measure(void) {
    const PlugsyncTestOptions options = {.network = "4g", .module = "Smoothed(inner: Rollback)", .players = 2};
    PlugsyncTestNetHandle net;
    Tally tally = {0};
    double reaction_ms;
    check(plugsync_test_open(&CONFIG, &options, &net));
    check(plugsync_test_run(net, 5.0, frame, &tally));
    check(plugsync_test_metric(net, "runner_reaction_ms", &reaction_ms));
    check(plugsync_test_close(net));
    printf("%d coins, and a runner reacts in %.0f ms\n", tally.coins, reaction_ms);
    return !(tally.coins >= 3 && reaction_ms < 50);
}

static int join(const char *invite) {
    PlugsyncGameHandle game;
    PlugsyncStatus status;
    Tally tally = {0};
    check(plugsync_join(&CONFIG, NULL, invite, &game));
    for (int frames = 0; frames < 10000 && (tally.coins < 3 || tally.echoes < 1); frames++) {
        check(plugsync_status(game, &status));
        frame(&tally, status.player, game);
        wait_a_frame();
    }
    check(plugsync_close(game));
    printf("%d coins, and %d echo\n", tally.coins, tally.echoes);
    return !(tally.coins >= 3 && tally.echoes == 1);
}

int main(int count, char *arguments[]) {
    if (count == 2) return strcmp(arguments[1], "test") ? join(arguments[1]) : measure();
    fputs("give `test`, or an invite\n", stderr);
    return 2;
}
