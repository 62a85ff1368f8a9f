#nullable enable
using System;
using System.Numerics;
using System.Runtime.InteropServices;

namespace Plugsync
{
    /// <summary>How an entity is treated.</summary>
    [Flags]
    public enum EntityFlags : uint
    {
        /// <summary>Everyone predicts it.</summary>
        None = 0,
        /// <summary>It belongs to <see cref="Entity.Owner"/>. Under ClientPrediction, only that player predicts it.</summary>
        Owned = 1,
        /// <summary>Under ClientPrediction, nobody predicts it, unless it is owned.</summary>
        Interpolated = 2,
        /// <summary>In a write: it has jumped, and must not be shown gliding.</summary>
        Teleported = 4,
    }

    /// <summary>One entity. Its further data is at the same index of a second span.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct Entity
    {
        /// <summary>Its name on every machine. In a game without rules, each owner has ids of their own.</summary>
        public uint Id;
        /// <summary>Its index in <see cref="Config.Kinds"/>.</summary>
        public uint Kind;
        /// <summary>How it is treated.</summary>
        public EntityFlags Flags;
        /// <summary>A player's number, if it is <see cref="EntityFlags.Owned"/>.</summary>
        public int Owner;
        /// <summary>Blended and smoothed in the shown world.</summary>
        public Vector3 Position;
        /// <summary>Four zeros count as no rotation.</summary>
        public Quaternion Rotation;
    }

    /// <summary>What one player does in one tick. A player can send any values, so clamp them.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct PlayerInput
    {
        /// <summary>A bit that is set in any frame of a tick is set in the tick, so no tap is lost.</summary>
        public uint Buttons;
        /// <summary>Sticks and angles. An input with a NaN or an infinity is ignored.</summary>
        public Vector4 Axes, MoreAxes;
        /// <summary>Whole numbers, such as the id of a target.</summary>
        public int Value0, Value1, Value2, Value3;
    }

    /// <summary>A player's part in one tick.</summary>
    [Flags]
    public enum Presence : byte
    {
        /// <summary>Nobody has this number.</summary>
        Absent = 0,
        /// <summary>The player is in this tick.</summary>
        Playing = 1,
        /// <summary>This is their first tick.</summary>
        Joined = 2,
        /// <summary>They have left for good. A new player may have joined with the same number, so handle this first.</summary>
        Left = 4,
    }

    /// <summary>Which world to read.</summary>
    public enum Timeline : uint
    {
        /// <summary>The one to draw: blended between ticks, and smoothed if the module does that.</summary>
        Shown,
        /// <summary>The newest tick that this game has run.</summary>
        Predicted,
        /// <summary>The newest world from the server.</summary>
        Confirmed,
    }

    /// <summary>What stands in place of a player's number.</summary>
    public static class Recipient
    {
        /// <summary>The server, or no player.</summary>
        public const int Server = -1;
        /// <summary>The server and every player, the sender too.</summary>
        public const int Everyone = -2;
    }

    /// <summary>How a game is doing, as of its last update. A figure that is not known yet is 0.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public readonly struct Status
    {
        /// <summary>The ticks of the shown world and of the confirmed one.</summary>
        public readonly ulong Tick, ConfirmedTick;
        /// <summary>This game's player, and one whom it is waiting for. <see cref="Recipient.Server"/> stands for none.</summary>
        public readonly int Player, WaitingFor;
        /// <summary>The figures of the link. At a server, they are the worst player's.</summary>
        public readonly float RoundTripMs, JitterMs, SilenceMs, Loss;
    }

    /// <summary>A call has been refused, or a game cannot go on.</summary>
    public sealed class PlugsyncException : Exception
    {
        internal PlugsyncException(string message, Exception? cause = null) : base(message, cause) { }
    }
}
