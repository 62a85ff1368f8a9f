/* plugsync's C library. docs/c.md is the guide. This file is generated from src/ by tests/header.rs.
 *
 * Every function but plugsync_last_error returns a PlugsyncResult. A pointer must be valid for its stated size during
 * the call, and is not kept. Text is UTF-8, and ends with a zero. A handle may be used on any thread, by one call at a time. */

#ifndef PLUGSYNC_H
#define PLUGSYNC_H

#include <stddef.h>
#include <stdint.h>

// The world to draw: blended between ticks, and smoothed if the module does that.
#define PLUGSYNC_SHOWN 0

// The newest tick that this game has run.
#define PLUGSYNC_PREDICTED 1

// The newest world from the server.
#define PLUGSYNC_CONFIRMED 2

// In place of a player's number: the server, or no player.
#define PLUGSYNC_SERVER -1

// As a message's recipient: the server and every player, the sender too.
#define PLUGSYNC_EVERYONE -2

// The player is in this tick.
#define PLUGSYNC_PLAYING 1

// This is the player's first tick.
#define PLUGSYNC_JOINED 2

// The player has left for good. A new player may have joined with the same number, so handle this first.
#define PLUGSYNC_LEFT 4

// A buffer of this many bytes holds the data of any event or message.
#define PLUGSYNC_MAX_EVENT_SIZE 4096

// The entity belongs to the player `owner`. Under `ClientPrediction`, only that player predicts it.
#define PLUGSYNC_OWNED 1

// Under `ClientPrediction`, nobody predicts the entity, unless it is owned.
#define PLUGSYNC_INTERPOLATED 2

// In `plugsync_write`: the entity has jumped, and must not be shown gliding.
#define PLUGSYNC_TELEPORTED 4

// Whether a call has worked. If not, `plugsync_last_error` says why.
enum PlugsyncResult
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // It has.
    PLUGSYNC_RESULT_OK = 0,
    // It has not.
    PLUGSYNC_RESULT_ERROR = 1,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum PlugsyncResult PlugsyncResult;
#else
typedef int32_t PlugsyncResult;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What has happened.
enum PlugsyncEventKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // No event is waiting.
    PLUGSYNC_EVENT_KIND_NONE,
    // This game's `player` is in.
    PLUGSYNC_EVENT_KIND_STARTED,
    // A `player` is in the shown world. This and the next four need a step.
    PLUGSYNC_EVENT_KIND_JOINED,
    // A `player` has left for good.
    PLUGSYNC_EVENT_KIND_LEFT,
    // The shown world has reached an event of the step. This comes once for each `id`, so play its sound now.
    PLUGSYNC_EVENT_KIND_PREDICTED,
    // The server agrees that the event has happened.
    PLUGSYNC_EVENT_KIND_CONFIRMED,
    // The event has not happened after all.
    PLUGSYNC_EVENT_KIND_CANCELLED,
    // A message has come from a `player`, or from `PLUGSYNC_SERVER`.
    PLUGSYNC_EVENT_KIND_MESSAGE,
    // The game is over here, or could not be joined. The data is the reason, as text with no zero at its end.
    PLUGSYNC_EVENT_KIND_ENDED,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum PlugsyncEventKind PlugsyncEventKind;
#else
typedef uint32_t PlugsyncEventKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What one player does in one tick. All zeros is doing nothing. A player can send any values, so clamp them.
typedef struct PlugsyncInput {
    // A bit that is set in any frame of a tick is set in the tick, so no tap is lost.
    uint32_t buttons;
    // Sticks and angles. An input with a NaN or an infinity is ignored.
    float axes[8];
    // Whole numbers, such as the id of a target.
    int32_t values[4];
} PlugsyncInput;

// One entity. Its further data is at the same index of a second array.
typedef struct PlugsyncEntity {
    // Its name on every machine. In a game without a step, each owner has ids of their own.
    uint32_t id;
    // Its index in the config's `kinds`, up to 65,535.
    uint32_t kind;
    // Any of `PLUGSYNC_OWNED`, `PLUGSYNC_INTERPOLATED` and `PLUGSYNC_TELEPORTED`.
    uint32_t flags;
    // A player's number, if it is `PLUGSYNC_OWNED`.
    uint32_t owner;
    // Blended and smoothed in the shown world.
    float position[3];
    // A unit quaternion, as x, y, z and w. Four zeros count as no rotation.
    float rotation[4];
} PlugsyncEntity;

// One tick's world, for the step to change. The arrays are valid during the step, and are zero past their counts.
typedef struct PlugsyncStep {
    // The tick that is being run.
    uint64_t tick;
    // An input for each of the config's `players`.
    const struct PlugsyncInput *inputs;
    // For each of them, any of `PLUGSYNC_PLAYING`, `PLUGSYNC_JOINED` and `PLUGSYNC_LEFT`.
    const uint8_t *players;
    // The game's `world_size` bytes, which start as zeros.
    void *world;
    // Room for `max_entities`. They come in the order of their ids, and may be left in any.
    struct PlugsyncEntity *entities;
    // The game's `entity_size` bytes for each of them.
    void *entity_data;
    // Room for `max_events` of `event_size` bytes each.
    void *events;
    // Raise it to spawn, and lower it to despawn.
    uint32_t entity_count;
    // How many entities fit. Check it before you spawn.
    uint32_t max_entities;
    // The id for the next entity. Raise it when you take it.
    uint32_t next_id;
    // Raise it to emit an event.
    uint32_t event_count;
    // How many events fit. Check it before you emit.
    uint32_t max_events;
} PlugsyncStep;

// Advances a world by one tick, and returns 0. Any other result ends the game.
//
// It is called on the game's own threads, never on two at once, for any tick in any order. So it must depend only on
// `step`, and must not call plugsync. It is not called after the game has been closed.
typedef int32_t (*PlugsyncStepFn)(void *context, struct PlugsyncStep *step);

// What a game is. A host refuses a player whose config differs in more than the step and its context.
typedef struct PlugsyncConfig {
    // The game's name. Put a version in it.
    const char *name;
    // The names of the kinds of entity, with commas between them, for the metrics. It may be null.
    const char *kinds;
    // The rules. If it is null, each player moves their own entities with `plugsync_write`.
    PlugsyncStepFn step;
    // The step's first argument.
    void *context;
    // Ticks a second. 0 means 60.
    double tick_hz;
    // How many players fit, up to 10,000. Without a step no number is used twice, so a number can be higher than this.
    uint32_t players;
    // How many entities fit, up to 1,000,000. Without a step, each player can have this many.
    uint32_t max_entities;
    // The size of the game's own struct for each entity, up to 60,000 bytes.
    uint32_t entity_size;
    // The size of its struct for what is in no entity, up to 16 MiB.
    uint32_t world_size;
    // The size of its struct for an event, up to `PLUGSYNC_MAX_EVENT_SIZE`.
    uint32_t event_size;
} PlugsyncConfig;

// How to host or join. All zeros are the defaults, by which only this machine can join.
typedef struct PlugsyncOptions {
    // The host's module, with any attributes. Null means `Smoothed(inner: Rollback)`, or `Interpolation` without a step.
    const char *module;
    // Where the host listens, such as `0.0.0.0:7777`. Null means loopback, at a free port.
    const char *listen;
    // The `host` or `host:port` for the invite, if players reach this machine at another address.
    const char *public_address;
    // A network to emulate, such as `4g`.
    const char *network;
    // A secret by which the host knows a player who drops and joins again. All zeros means a new one.
    uint8_t player_key[16];
    // If not 0, the host takes no player's place.
    uint32_t is_dedicated;
} PlugsyncOptions;

// A game's handle. It is never 0.
typedef uint64_t PlugsyncGameHandle;

// An event, but for its data.
typedef struct PlugsyncEventHeader {
    // What has happened.
    PlugsyncEventKind kind;
    // To whom, or from whom.
    int32_t player;
    // The same for a predicted event and its verdict.
    uint64_t id;
    // The size of its data.
    size_t size;
} PlugsyncEventHeader;

// How a game is doing, as of its last update. A figure that is not known yet is 0.
typedef struct PlugsyncStatus {
    // The tick of the shown world.
    uint64_t tick;
    // The tick of the confirmed world.
    uint64_t confirmed_tick;
    // This game's player, or `PLUGSYNC_SERVER` if it has none.
    int32_t player;
    // A player whom the game has been waiting for, or `PLUGSYNC_SERVER` if there is none.
    int32_t waiting_for;
    // The median round trip. At a server, this and the rest are the worst player's.
    float round_trip_ms;
    // The spread of the round trips.
    float jitter_ms;
    // How long nothing has got through, if that is longer than usual.
    float silence_ms;
    // The share of datagrams that are lost.
    float loss;
} PlugsyncStatus;

// A dedicated server and its players, on an emulated network in virtual time.
typedef struct PlugsyncTestOptions {
    // A preset such as `4g`, or a network in RON.
    const char *network;
    // As in the options of a host.
    const char *module;
    // It fixes everything.
    uint64_t seed;
    // Frames a second. 0 means 60.
    double frame_hz;
    // How far a step must be off to count as a jump. 0 means 5.
    double warp_threshold;
    // How many play.
    uint32_t players;
} PlugsyncTestOptions;

// A test net's handle. It is never 0.
typedef uint64_t PlugsyncTestNetHandle;

// The body of the game's loop, for a player or for `PLUGSYNC_SERVER`. `game` works during the call only.
typedef void (*PlugsyncFrameFn)(void *context, int32_t player, PlugsyncGameHandle game);

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Why this thread's last failed call has failed. The text is valid until its next one fails.
const char *plugsync_last_error(void);

// Hosts a game over QUIC. `options` may be null.
PlugsyncResult plugsync_host(const struct PlugsyncConfig *config,
                             const struct PlugsyncOptions *options,
                             PlugsyncGameHandle *game);

// Starts to join a game. An event, `STARTED` or `ENDED`, tells how it went. `options` may be null.
PlugsyncResult plugsync_join(const struct PlugsyncConfig *config,
                             const struct PlugsyncOptions *options,
                             const char *invite,
                             PlugsyncGameHandle *game);

// Says goodbye, which takes up to 3 s, and frees the game. Close every game before the library is unloaded.
PlugsyncResult plugsync_close(PlugsyncGameHandle game);

// Gets all that another player needs to join, as text. 512 bytes are enough.
PlugsyncResult plugsync_invite(PlugsyncGameHandle game, char *invite, size_t capacity);

// Sets this player's input, which holds until the next call. Call it at any rate.
PlugsyncResult plugsync_set_input(PlugsyncGameHandle game, const struct PlugsyncInput *input);

// Sends the input, and brings the worlds up to date. Call it in each frame, and then take all its events.
PlugsyncResult plugsync_update(PlugsyncGameHandle game);

// Takes the oldest event, and its data. If `data` is too short, the event stays.
//
// Of the events that earlier updates found, only the newest 16,384 wait.
PlugsyncResult plugsync_next_event(PlugsyncGameHandle game,
                                   struct PlugsyncEventHeader *event,
                                   void *data,
                                   size_t capacity);

// Copies all entities of `PLUGSYNC_SHOWN`, `PLUGSYNC_PREDICTED` or `PLUGSYNC_CONFIRMED`, and their data.
//
// `capacity` counts entities, and `data_size` bytes. `data` may be null, to leave it out. `count` is set even if a
// buffer is too short.
PlugsyncResult plugsync_read(PlugsyncGameHandle game,
                             uint32_t world,
                             struct PlugsyncEntity *entities,
                             size_t capacity,
                             void *data,
                             size_t data_size,
                             size_t *count);

// Copies the `world_size` bytes of one of those three worlds.
PlugsyncResult plugsync_read_world(PlugsyncGameHandle game, uint32_t world, void *data, size_t size);

// In a game without a step, sets all of this player's entities. New ids are spawned, and missing ones despawned.
PlugsyncResult plugsync_write(PlugsyncGameHandle game,
                              const struct PlugsyncEntity *entities,
                              size_t count,
                              const void *data,
                              size_t data_size);

// Sends up to 4,000 bytes to a player, `PLUGSYNC_SERVER` or `PLUGSYNC_EVERYONE`. Unless `is_reliable`, they may be lost.
PlugsyncResult plugsync_send(PlugsyncGameHandle game,
                             int32_t to,
                             const void *message,
                             size_t size,
                             uint32_t is_reliable);

// Gets this game's player, its ticks, and the figures of its link.
PlugsyncResult plugsync_status(PlugsyncGameHandle game, struct PlugsyncStatus *status);

// At the host of a game with a step, changes every player to another module.
PlugsyncResult plugsync_set_module(PlugsyncGameHandle game, const char *module);

// Opens a test net for a game with a step.
PlugsyncResult plugsync_test_open(const struct PlugsyncConfig *config,
                                  const struct PlugsyncTestOptions *options,
                                  PlugsyncTestNetHandle *net);

// Runs for some virtual seconds, and calls `frame` in each frame. It fails if the step does, or the copies diverge.
PlugsyncResult plugsync_test_run(PlugsyncTestNetHandle net, double seconds, PlugsyncFrameFn frame, void *context);

// Gets a metric so far, such as `jumps_hz` or `ball_reaction_ms`. One that is undefined is NaN.
PlugsyncResult plugsync_test_metric(PlugsyncTestNetHandle net, const char *name, double *value);

// Frees a test net, and its games.
PlugsyncResult plugsync_test_close(PlugsyncTestNetHandle net);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* PLUGSYNC_H */
