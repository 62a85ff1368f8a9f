#nullable enable
using System;
using System.Runtime.InteropServices;
using System.Text;

namespace Plugsync
{
    /// <summary>What has happened.</summary>
    public enum EventKind : uint
    {
        /// <summary>Nothing more.</summary>
        None,
        /// <summary>This game's player is in.</summary>
        Started,
        /// <summary>A player is in the shown world. This and the next four need rules.</summary>
        Joined,
        /// <summary>A player has left for good.</summary>
        Left,
        /// <summary>The shown world has reached an event of the rules. This comes once for each, so play its sound now.</summary>
        Predicted,
        /// <summary>The server agrees that the event has happened.</summary>
        Confirmed,
        /// <summary>The event has not happened after all.</summary>
        Cancelled,
        /// <summary>A message has come.</summary>
        Message,
        /// <summary>The game is over here, or could not be joined. The text is the reason.</summary>
        Ended,
    }

    /// <summary>Something that has happened. Its data is valid until the next event is taken.</summary>
    public readonly ref struct GameEvent<TEvent> where TEvent : unmanaged
    {
        /// <summary>What has happened.</summary>
        public readonly EventKind Kind;
        /// <summary>To whom, or from whom.</summary>
        public readonly int Player;
        /// <summary>The same for a predicted event and its verdict.</summary>
        public readonly ulong Id;
        /// <summary>A message's bytes.</summary>
        public readonly ReadOnlySpan<byte> Data;

        internal GameEvent(Native.EventHeader header, byte[] buffer)
        {
            (Kind, Player, Id) = (header.Kind, header.Player, header.Id);
            Data = buffer.AsSpan(0, (int)header.Size);
        }

        /// <summary>What the rules have emitted.</summary>
        public TEvent Value => MemoryMarshal.Read<TEvent>(Data);
        /// <summary>The data as a new string.</summary>
        public string Text => Encoding.UTF8.GetString(Data);
    }
}
