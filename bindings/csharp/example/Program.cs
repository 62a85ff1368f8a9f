using System;
using System.Threading;
using Plugsync;
using CoinsGame = Plugsync.Game<Coins.World, Coins.Data, Coins.Collected>;
using CoinsNet = Plugsync.TestNet<Coins.World, Coins.Data, Coins.Collected>;

/// <summary><c>Coins test</c> measures the game in virtual time, and <c>Coins INVITE</c> joins one as a bot.</summary>
static class Program
{
    static readonly byte[] Hello = { 104, 101, 108, 108, 111 };
    static readonly Entity[] Entities = new Entity[Coins.Config.MaxEntities];
    static int coins, echoes;

    static void Frame(int player, CoinsGame game)
    {
        game.Update();
        while (game.NextEvent(out var next))
        {
            if (next.Kind == EventKind.Started) game.Send(Recipient.Server, Hello);
            if (next.Kind == EventKind.Confirmed && next.Value.Player == player) coins++;
            if (next.Kind == EventKind.Message && next.Data.SequenceEqual(Hello)) echoes++;
            if (next.Kind == EventKind.Ended) throw new InvalidOperationException(next.Text);
        }
        var count = game.Read(Entities);
        for (var index = 1; index < count; index++)
        {
            if (Entities[index].Owner != player) continue;
            game.SetInput(new PlayerInput { Axes = { X = Entities[0].Position.X > Entities[index].Position.X ? 1 : -1 } });
        }
    }

    static bool Measure()
    {
        using var net = new CoinsNet(Coins.Config, Coins.Step, new TestOptions { Network = "4g", Players = 2 });
        net.Run(5, Frame);
        var reactionMs = net.Metric("runner_reaction_ms");
        Console.WriteLine($"{coins} coins, and a runner reacts in {reactionMs:F0} ms");
        return coins >= 3 && reactionMs < 50;
    }

    static bool Join(string invite)
    {
        long byRules = 0, byFrames = 0;
        using var game = CoinsGame.Join(Coins.Config, step =>
        {
            var before = GC.GetAllocatedBytesForCurrentThread();
            Coins.Step(step);
            byRules += coins == 0 ? 0 : GC.GetAllocatedBytesForCurrentThread() - before;
        }, invite);
        for (var frames = 0; frames < 10_000 && (coins < 3 || echoes < 1); frames++)
        {
            // Until the first coin, the runtime is still compiling methods.
            var (isWarm, before) = (coins > 0, GC.GetAllocatedBytesForCurrentThread());
            Frame(game.Status.Player, game);
            byFrames += isWarm ? GC.GetAllocatedBytesForCurrentThread() - before : 0;
            Thread.Sleep(8);
        }
        Console.WriteLine($"{coins} coins, and {echoes} echo; frames allocated {byFrames} bytes, and steps {byRules}");
        return coins >= 3 && echoes == 1 && byFrames + byRules == 0 && game.ReadWorld(Timeline.Confirmed).Round >= 3;
    }

    static bool ExceptionsOfRulesComeBack()
    {
        using var net = new CoinsNet(Coins.Config, _ => throw new DivideByZeroException(), new TestOptions());
        try
        {
            net.Run(1, (_, _) => { });
            return false;
        }
        catch (PlugsyncException thrown)
        {
            return thrown.InnerException is DivideByZeroException;
        }
    }

    static bool AnExceptionOfRulesEndsAGame()
    {
        using var game = CoinsGame.Host(Coins.Config, _ => throw new DivideByZeroException());
        int exceptions = 0, endings = 0;
        for (int frames = 0, framesAfterEnd = 0; frames < 6000 && framesAfterEnd < 5; frames++, framesAfterEnd += endings)
        {
            try
            {
                game.Update();
                while (game.NextEvent(out var next)) endings += next.Kind == EventKind.Ended ? 1 : 0;
            }
            catch (PlugsyncException thrown) when (thrown.InnerException is DivideByZeroException)
            {
                exceptions++;
            }
            Thread.Sleep(10);
        }
        return (exceptions, endings) == (1, 1);
    }

    static bool WrittenEntitiesArrive()
    {
        using var host = CoinsGame.Host(Coins.Config, null);
        using var guest = CoinsGame.Join(Coins.Config, null, host.Invite);
        var (written, data) = (new[] { new Entity { Id = 5, Position = { Y = 2 } } }, new Coins.Data[1]);
        for (var frames = 0; frames < 6000 && host.Read(Entities, data) == 0; frames++)
        {
            if (guest.Status.Player >= 0) guest.Write(written, new[] { new Coins.Data { Coins = 9 } });
            guest.Update();
            host.Update();
            Thread.Sleep(10);
        }
        return (Entities[0].Id, Entities[0].Position.Y, Entities[0].Owner, data[0].Coins) == (5, 2, guest.Status.Player, 9);
    }

    static bool PassesTests() => Measure() && ExceptionsOfRulesComeBack() && AnExceptionOfRulesEndsAGame() && WrittenEntitiesArrive();

    static int Main(string[] arguments) =>
        (arguments[0] == "test" ? PassesTests() : Join(arguments[0])) ? 0 : 1;
}
