#nullable enable
using System;
using System.Runtime.InteropServices;

namespace Plugsync
{
    /// <summary>IL2CPP finds this attribute by its name, and makes a native entry point for the static method that has it.</summary>
    [AttributeUsage(AttributeTargets.Method)]
    internal sealed class MonoPInvokeCallbackAttribute : Attribute
    {
        public MonoPInvokeCallbackAttribute(Type delegateType) => DelegateType = delegateType;

        public Type DelegateType { get; }
    }

    /// <summary>The declarations of plugsync.h. Calls that are made in each frame have only blittable arguments.</summary>
    internal static unsafe class Native
    {
        const string Library = "plugsync_c";
        const CallingConvention C = CallingConvention.Cdecl;
        const UnmanagedType Utf8 = UnmanagedType.LPUTF8Str;
        public const int MaxEventSize = 4096;

        [UnmanagedFunctionPointer(C)] public delegate int StepFn(IntPtr context, IntPtr step);
        [UnmanagedFunctionPointer(C)] public delegate void FrameFn(IntPtr context, int player, ulong game);

        [StructLayout(LayoutKind.Sequential)]
        public struct Step
        {
            public ulong Tick;
            public void* Inputs, Players, World, Entities, EntityData, Events;
            public int EntityCount, MaxEntities;
            public uint NextId;
            public int EventCount, MaxEvents;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Config
        {
            [MarshalAs(Utf8)] public string Name;
            [MarshalAs(Utf8)] public string Kinds;
            public IntPtr Step, Context;
            public double TickHz;
            public int Players, MaxEntities, EntitySize, WorldSize, EventSize;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Options
        {
            [MarshalAs(Utf8)] public string? Module;
            [MarshalAs(Utf8)] public string? Listen;
            [MarshalAs(Utf8)] public string? PublicAddress;
            [MarshalAs(Utf8)] public string? Network;
            public Guid PlayerKey;
            public uint IsDedicated;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct TestOptions
        {
            [MarshalAs(Utf8)] public string Network;
            [MarshalAs(Utf8)] public string? Module;
            public ulong Seed;
            public double FrameHz, WarpThreshold;
            public int Players;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct EventHeader
        {
            public EventKind Kind;
            public int Player;
            public ulong Id;
            public nuint Size;
        }

        [DllImport(Library, CallingConvention = C)] static extern IntPtr plugsync_last_error();
        [DllImport(Library, CallingConvention = C)] public static extern int plugsync_host(ref Config config, ref Options options, out ulong game);
        [DllImport(Library, CallingConvention = C)] public static extern int plugsync_join(ref Config config, ref Options options, byte[] invite, out ulong game);
        [DllImport(Library, CallingConvention = C)] public static extern int plugsync_close(ulong game);
        [DllImport(Library, CallingConvention = C)] public static extern int plugsync_invite(ulong game, byte* invite, nuint capacity);
        [DllImport(Library, CallingConvention = C)] public static extern int plugsync_set_input(ulong game, PlayerInput* input);
        [DllImport(Library, CallingConvention = C)] public static extern int plugsync_update(ulong game);
        [DllImport(Library, CallingConvention = C)] public static extern int plugsync_next_event(ulong game, EventHeader* header, byte* data, nuint capacity);
        [DllImport(Library, CallingConvention = C)] public static extern int plugsync_read(ulong game, Timeline world, Entity* entities, nuint capacity, void* data, nuint dataSize, nuint* count);
        [DllImport(Library, CallingConvention = C)] public static extern int plugsync_read_world(ulong game, Timeline world, void* data, nuint size);
        [DllImport(Library, CallingConvention = C)] public static extern int plugsync_write(ulong game, Entity* entities, nuint count, void* data, nuint dataSize);
        [DllImport(Library, CallingConvention = C)] public static extern int plugsync_send(ulong game, int to, byte* message, nuint size, uint isReliable);
        [DllImport(Library, CallingConvention = C)] public static extern int plugsync_status(ulong game, Status* status);
        [DllImport(Library, CallingConvention = C)] public static extern int plugsync_set_module(ulong game, byte[] module);
        [DllImport(Library, CallingConvention = C)] public static extern int plugsync_test_open(ref Config config, ref TestOptions options, out ulong net);
        [DllImport(Library, CallingConvention = C)] public static extern int plugsync_test_run(ulong net, double seconds, IntPtr frame, IntPtr context);
        [DllImport(Library, CallingConvention = C)] public static extern int plugsync_test_metric(ulong net, byte[] name, out double value);
        [DllImport(Library, CallingConvention = C)] public static extern int plugsync_test_close(ulong net);

        public static byte[] Text(string text) => System.Text.Encoding.UTF8.GetBytes(text + "\0");

        /// <param name="result">What a function has returned.</param>
        /// <param name="cause">What the game's own step has thrown, if anything.</param>
        public static void Check(int result, Exception? cause = null)
        {
            if (result != 0) throw new PlugsyncException(Marshal.PtrToStringUTF8(plugsync_last_error()), cause);
        }
    }
}
