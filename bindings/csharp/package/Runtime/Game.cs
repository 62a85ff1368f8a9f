#nullable enable
using System;
using System.Runtime.InteropServices;

namespace Plugsync
{
    /// <summary>One process's part in a game. No method waits for the network, and those of a frame allocate nothing.</summary>
    /// <remarks>Dispose of it before the program ends, and in Unity before scripts are reloaded.</remarks>
    public sealed unsafe class Game<TWorld, TData, TEvent> : IDisposable
        where TWorld : unmanaged where TData : unmanaged where TEvent : unmanaged
    {
        readonly byte[] buffer = new byte[Native.MaxEventSize];
        readonly RulesCaller caller;
        readonly ulong handle;
        bool isOwned, hasThrown;

        internal Game(ulong handle, RulesCaller caller, bool isOwned) =>
            (this.handle, this.caller, this.isOwned) = (handle, caller, isOwned);

        /// <summary>Hosts a game over QUIC. Without rules, each player moves their own entities with <see cref="Write"/>.</summary>
        public static Game<TWorld, TData, TEvent> Host(Config config, Rules<TWorld, TData, TEvent>? rules, Options? options = null) =>
            Open(config, rules, options ?? new Options(), null);

        /// <summary>Starts to join a game. An event, Started or Ended, tells how it went.</summary>
        public static Game<TWorld, TData, TEvent> Join(Config config, Rules<TWorld, TData, TEvent>? rules, string invite, Options? options = null) =>
            Open(config, rules, options ?? new Options(), Native.Text(invite));

        static Game<TWorld, TData, TEvent> Open(Config config, Rules<TWorld, TData, TEvent>? rules, Options options, byte[]? invite)
        {
            var native = new Native.Options
            {
                Module = options.Module,
                Listen = options.Listen,
                PublicAddress = options.PublicAddress,
                Network = options.Network,
                PlayerKey = options.PlayerKey,
                IsDedicated = options.IsDedicated ? 1u : 0u,
            };
            var caller = new RulesCaller<TWorld, TData, TEvent>(config, rules);
            ulong handle;
            caller.CheckOpened(invite == null
                ? Native.plugsync_host(ref caller.Config, ref native, out handle)
                : Native.plugsync_join(ref caller.Config, ref native, invite, out handle));
            return new(handle, caller, isOwned: true);
        }

        /// <summary>All that another player needs to join, as a new string.</summary>
        public string Invite
        {
            get
            {
                var text = stackalloc byte[Native.MaxEventSize];
                Native.Check(Native.plugsync_invite(handle, text, Native.MaxEventSize));
                return Marshal.PtrToStringUTF8((IntPtr)text);
            }
        }

        /// <summary>This game's player, its ticks, and the figures of its link.</summary>
        public Status Status
        {
            get
            {
                Status status;
                Native.Check(Native.plugsync_status(handle, &status));
                return status;
            }
        }

        /// <summary>Sets this player's input, which holds until the next call. Call it at any rate.</summary>
        public void SetInput(PlayerInput input) => Native.Check(Native.plugsync_set_input(handle, &input));

        /// <summary>Sends the input, and brings the worlds up to date. Call it in each frame, and then take all its events.</summary>
        /// <exception cref="PlugsyncException">The rules have thrown its inner exception. It comes once, beside an Ended event.</exception>
        public void Update()
        {
            var thrown = caller.Thrown;
            Native.Check(Native.plugsync_update(handle));
            if (thrown == null || hasThrown) return;
            hasThrown = true;
            throw new PlugsyncException("the rules have thrown an exception", thrown);
        }

        /// <summary>Takes the oldest event, if one is waiting.</summary>
        public bool NextEvent(out GameEvent<TEvent> next)
        {
            Native.EventHeader header;
            fixed (byte* data = buffer) Native.Check(Native.plugsync_next_event(handle, &header, data, Native.MaxEventSize));
            next = new(header, buffer);
            return header.Kind != EventKind.None;
        }

        /// <summary>Copies all entities, and their data unless that span is empty. Returns how many they are.</summary>
        public int Read(Span<Entity> entities, Span<TData> data = default, Timeline timeline = Timeline.Shown)
        {
            nuint count, dataSize = (nuint)data.Length * (nuint)sizeof(TData);
            fixed (Entity* firstEntity = entities)
            fixed (TData* firstData = data)
                Native.Check(Native.plugsync_read(handle, timeline, firstEntity, (nuint)entities.Length, firstData, dataSize, &count));
            return (int)count;
        }

        /// <summary>What is in no entity.</summary>
        public TWorld ReadWorld(Timeline timeline = Timeline.Shown)
        {
            TWorld world;
            Native.Check(Native.plugsync_read_world(handle, timeline, &world, (nuint)sizeof(TWorld)));
            return world;
        }

        /// <summary>In a game without rules, sets all of this player's entities. New ids are spawned, and missing ones despawned.</summary>
        public void Write(ReadOnlySpan<Entity> entities, ReadOnlySpan<TData> data)
        {
            var dataSize = (nuint)data.Length * (nuint)sizeof(TData);
            fixed (Entity* firstEntity = entities)
            fixed (TData* firstData = data)
                Native.Check(Native.plugsync_write(handle, firstEntity, (nuint)entities.Length, firstData, dataSize));
        }

        /// <summary>Sends up to 4,000 bytes to a player or a <see cref="Recipient"/>.</summary>
        public void Send(int to, ReadOnlySpan<byte> message, bool isReliable = true)
        {
            fixed (byte* first = message)
                Native.Check(Native.plugsync_send(handle, to, first, (nuint)message.Length, isReliable ? 1u : 0u));
        }

        /// <summary>At the host of a game with rules, changes every player to another module.</summary>
        public void SetModule(string module) => Native.Check(Native.plugsync_set_module(handle, Native.Text(module)));

        /// <summary>Says goodbye, which takes up to 3 s.</summary>
        public void Dispose()
        {
            if (!isOwned) return;
            // The rules may be called until the game has been closed.
            Native.Check(Native.plugsync_close(handle));
            isOwned = false;
            caller.Dispose();
        }
    }
}
